//! Snapshot tests through insta. The macros expand in the caller's crate, so the files land
//! beside the caller's tests and `cargo insta review` finds them.

#[doc(hidden)]
#[path = "expansion.rs"]
pub mod __private;

/// Compares a [`Sweep`](crate::Sweep)'s table with its stored snapshot.
///
/// The snapshot is named after the test, or by a first argument. A point that cannot be
/// estimated shows as an error in its row.
///
/// # Panics
/// If the table differs from the snapshot, the sweep cannot run, or none of its points can be
/// estimated.
#[macro_export]
macro_rules! assert_cost_snapshot {
    ($sweep:expr $(,)?) => {
        $crate::assert_cost_snapshot!($crate::snapshot::__private::insta::internals::AutoName, $sweep)
    };
    ($name:expr, $sweep:expr $(,)?) => {{
        let table = $crate::snapshot::__private::sweep_text(&$sweep);
        $crate::snapshot::__private::insta::with_settings!({ omit_expression => true }, {
            $crate::snapshot::__private::insta::assert_snapshot!($name, table);
        });
    }};
}

/// Compares every family of a [`Registry`](crate::Registry) with a snapshot of its own: each
/// listed instance at its parameters' examples.
///
/// A second argument lists targets or their names. Without it, each model's own are used.
///
/// # Panics
/// If a table differs from its snapshot, the registry is empty, or a family has no point that
/// can be estimated.
#[macro_export]
macro_rules! assert_registry_snapshots {
    ($registry:expr $(,)?) => {
        $crate::assert_registry_snapshots!($registry, [""; 0])
    };
    ($registry:expr, $targets:expr $(,)?) => {
        $crate::snapshot::__private::insta::with_settings!({ omit_expression => true }, {
            for (name, table) in $crate::snapshot::__private::family_texts(&$registry, $targets) {
                $crate::snapshot::__private::insta::assert_snapshot!(name, table);
            }
        })
    };
}
