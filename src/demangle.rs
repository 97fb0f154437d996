//! Linker names as people write them.

/// The Rust or C++ name behind a symbol, or the symbol itself.
pub(crate) fn demangled(symbol: &str) -> String {
    if let Ok(rust) = rustc_demangle::try_demangle(symbol) {
        return format!("{rust:#}");
    }
    // Without the prefix, a C name such as `f` would be read as a type.
    let cpp = symbol.starts_with("_Z").then(|| cpp_demangle::Symbol::new(symbol).ok()).flatten();
    cpp.and_then(|cpp| cpp.demangle().ok()).unwrap_or_else(|| symbol.to_owned())
}
