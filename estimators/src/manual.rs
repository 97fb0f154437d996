//! Runs the Rust examples of the manual as doctests.

macro_rules! pages {
    ($($module:ident: $page:literal,)*) => {$(
        #[doc = include_str!(concat!("../../docs/", $page))]
        mod $module {}
    )*};
}

pages! {
    estimators: "estimators.md",
    poplibs: "poplibs.md",
    tile_model: "tile-model.md",
}
