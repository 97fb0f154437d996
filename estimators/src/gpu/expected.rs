//! The error that each estimate tells its user to expect, from the tables of `docs/models/accuracy.md`.

use vertexcost::Target;

/// The measured error of one kind of kernel.
pub(super) struct Expected {
    /// The presets that were fitted to kernels of this kind.
    measured: &'static [&'static str],
    on_measured: &'static str,
    on_others: &'static str,
    on_unfitted: &'static str,
}

impl Expected {
    /// The caveat for a target.
    #[inline]
    pub(super) fn on(&self, target: &Target) -> &'static str {
        match target.is_fitted() {
            true if self.measured.contains(&target.name()) => self.on_measured,
            true => self.on_others,
            false => self.on_unfitted,
        }
    }
}

/// The error of the shipped presets, that of a GPU left out, and the GPUs that were measured.
macro_rules! expected {
    ($($name:ident: $shipped:literal, $unseen:literal, $measured:expr;)*) => {$(
        pub(super) const $name: Expected = Expected {
            measured: &$measured,
            on_measured: concat!("expect a mean error of about ", $shipped, " before calibration"),
            on_others: concat!(
                "such kernels were not measured on this GPU; expect a mean error of about ", $unseen
            ),
            on_unfitted: concat!(
                "the target's constants were not fitted to measurements of this GPU; expect a mean \
                 error of about ", $unseen
            ),
        };
    )*};
}

expected! {
    STREAM: "4%", "13%", ["v100_pcie", "a100_sxm_40", "a100_sxm_80", "a40", "gh200", "mi100", "mi300a", "mi300x", "rx6900xt"];
    VECTOR: "3%", "10%", ["v100_pcie", "t4", "a100_pcie_40", "a100_pcie_80", "mi100"];
    PRODUCT: "7%", "8%, or 33% at a low power limit", ["v100_pcie", "t4", "a100_pcie_40", "a100_pcie_80", "h100_sxm"];
    MATRIX_PRODUCT: "10%", "13%, or 25% on a new design", ["a100_sxm_80", "a40", "h100_sxm", "b200", "gb200", "rtx_pro_6000", "mi300x", "mi355x"];
    ATTENTION: "10%", "15%", ["a100_sxm_80", "h100_sxm", "b200", "gb200", "rtx_pro_6000"];
    TRANSFORMER: "13%", "20%", ["a100_sxm_80", "a40", "h100_sxm"];
    CONVOLUTION: "19%", "23%", ["v100_pcie", "v100_sxm", "t4", "a100_pcie_80"];
    MATRIX_CONVOLUTION: "45%", "50%", ["v100_sxm", "t4"];
}

/// For a kind of kernel that no measurement covers.
pub(super) const UNMEASURED: &str =
    "no such kernel was measured on any GPU; expect a mean error of 25% or more";
