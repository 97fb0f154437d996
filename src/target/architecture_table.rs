//! The figures of each GPU architecture.
//!
//! NVIDIA's are from `cuda_occupancy.h` and CCCL's `arch_traits.h`; AMD's are from LLVM's AMDGPU
//! back end. The comparisons in `.ci/compare` check every row that those sources know.

pub(crate) struct Chip {
    pub(crate) name: &'static str,
    /// Major, minor and stepping.
    pub(crate) amd_version: Option<[u8; 3]>,
    pub(crate) unit: Unit,
}

/// The hardware that holds blocks.
pub(crate) enum Unit {
    Nvidia(Sm),
    Amd(Cu),
    /// Nothing that we could check, or a generic target that runs on chips of several sizes.
    Unknown,
}

pub(crate) struct Sm {
    pub(crate) warps: u32,
    pub(crate) blocks: u32,
    /// The sizes that shared memory can be carved out at, in KiB. The last is all of it.
    pub(crate) shared_kib: &'static [u32],
    /// Shared memory that the system adds to each block.
    pub(crate) reserved_bytes: u32,
    pub(crate) shared_granule: u32,
    /// Warp schedulers, each with an equal part of the registers.
    pub(crate) banks: u32,
    /// Before Volta, a block may have less than the whole SM: so many registers, and 48 KiB.
    pub(crate) block_registers: Option<u32>,
    /// `None` where barriers never limit.
    pub(crate) barriers: Option<u32>,
}

pub(crate) struct Cu {
    pub(crate) waves_per_simd: u32,
    /// Vector registers of one lane of a SIMD, in waves of 64. Waves of 32 get twice as many.
    pub(crate) registers: u32,
    /// The step that they are allocated in, in waves of 64. It doubles too.
    pub(crate) register_granule: u32,
    /// The most that an instruction can name, of each kind.
    pub(crate) named_registers: u32,
    pub(crate) accumulators: Accumulators,
    pub(crate) lds_bytes: u32,
    pub(crate) lds_granule: u32,
    /// Two CUs of two SIMDs form a work-group processor.
    pub(crate) is_paired: bool,
    /// Each wave has scalar registers of its own, so that they never limit.
    pub(crate) has_own_scalars: bool,
    pub(crate) has_waves_of_64: bool,
}

#[derive(PartialEq)]
pub(crate) enum Accumulators {
    None,
    OwnFile,
    SameFile,
}

const CARVEOUTS: [u32; 10] = [0, 8, 16, 32, 64, 100, 132, 164, 196, 228];
const UP_TO_100: &[u32] = CARVEOUTS.split_at(6).0;
const UP_TO_164: &[u32] = CARVEOUTS.split_at(8).0;

const fn sm(
    name: &'static str,
    warps: u32,
    blocks: u32,
    shared_kib: &'static [u32],
    barriers: Option<u32>,
) -> Chip {
    let is_before_ampere = name.as_bytes()[3] == b'7';
    let (reserved_bytes, shared_granule) = if is_before_ampere { (0, 256) } else { (1024, 128) };
    let sm = Sm { warps, blocks, shared_kib, reserved_bytes, shared_granule, barriers, ..VOLTA };
    Chip { name, amd_version: None, unit: Unit::Nvidia(sm) }
}

const VOLTA: Sm = Sm {
    warps: 64,
    blocks: 32,
    shared_kib: &[0, 8, 16, 32, 64, 96],
    reserved_bytes: 0,
    shared_granule: 256,
    banks: 4,
    block_registers: None,
    barriers: None,
};

/// Maxwell and Pascal, whose shared memory has one size.
const fn old_sm(name: &'static str, shared_kib: &'static [u32], banks: u32, block: u32) -> Chip {
    let sm = Sm { shared_kib, banks, block_registers: Some(block), ..VOLTA };
    Chip { name, amd_version: None, unit: Unit::Nvidia(sm) }
}

const fn gfx(name: &'static str, version: [u8; 3], cu: Cu) -> Chip {
    Chip { name, amd_version: Some(version), unit: Unit::Amd(cu) }
}

const fn named(name: &'static str, version: [u8; 3]) -> Chip {
    Chip { name, amd_version: Some(version), unit: Unit::Unknown }
}

const GCN: Cu = Cu {
    waves_per_simd: 10,
    registers: 256,
    register_granule: 4,
    named_registers: 256,
    accumulators: Accumulators::None,
    lds_bytes: 65536,
    lds_granule: 512,
    is_paired: false,
    has_own_scalars: false,
    has_waves_of_64: true,
};
const CDNA1: Cu = Cu { accumulators: Accumulators::OwnFile, ..GCN };
const CDNA2: Cu = Cu {
    waves_per_simd: 8,
    registers: 512,
    register_granule: 8,
    accumulators: Accumulators::SameFile,
    ..GCN
};
const CDNA4: Cu = Cu { lds_bytes: 163_840, lds_granule: 1280, ..CDNA2 };
const RDNA1: Cu =
    Cu { waves_per_simd: 20, registers: 512, is_paired: true, has_own_scalars: true, ..GCN };
const RDNA2: Cu = Cu { waves_per_simd: 16, register_granule: 8, lds_granule: 1024, ..RDNA1 };
/// Only the larger chips from RDNA 3 on have this register file.
const RDNA_LARGE: Cu = Cu { registers: 768, register_granule: 12, ..RDNA2 };
const GFX12_5: Cu = Cu {
    named_registers: 1024,
    lds_bytes: 327_680,
    lds_granule: 2048,
    is_paired: false,
    has_waves_of_64: false,
    ..RDNA2
};

pub(super) static CHIPS: &[Chip] = &[
    old_sm("sm_50", &[64], 4, 65536),
    old_sm("sm_52", &[96], 4, 65536),
    old_sm("sm_53", &[64], 4, 32768),
    old_sm("sm_60", &[64], 2, 65536),
    old_sm("sm_61", &[96], 4, 65536),
    old_sm("sm_62", &[64], 4, 32768),
    sm("sm_70", 64, 32, VOLTA.shared_kib, None),
    sm("sm_72", 64, 32, VOLTA.shared_kib, None),
    sm("sm_75", 32, 16, &[32, 64], None),
    sm("sm_80", 64, 32, UP_TO_164, None),
    sm("sm_86", 48, 16, UP_TO_100, None),
    sm("sm_87", 48, 16, UP_TO_164, None),
    sm("sm_88", 48, 16, UP_TO_100, None),
    sm("sm_89", 48, 24, UP_TO_100, None),
    sm("sm_90", 64, 32, &CARVEOUTS, Some(64)),
    sm("sm_100", 64, 32, &CARVEOUTS, Some(64)),
    // CUDA 13 renamed it to sm_110.
    sm("sm_101", 48, 24, &CARVEOUTS, Some(24)),
    sm("sm_103", 64, 32, &CARVEOUTS, Some(32)),
    sm("sm_107", 32, 16, &CARVEOUTS, Some(16)),
    sm("sm_110", 48, 24, &CARVEOUTS, Some(24)),
    sm("sm_120", 48, 24, UP_TO_100, Some(24)),
    sm("sm_121", 48, 24, UP_TO_100, Some(24)),
    named("gfx600", [6, 0, 0]),
    named("gfx601", [6, 0, 1]),
    named("gfx602", [6, 0, 2]),
    named("gfx700", [7, 0, 0]),
    named("gfx701", [7, 0, 1]),
    named("gfx702", [7, 0, 2]),
    named("gfx703", [7, 0, 3]),
    named("gfx704", [7, 0, 4]),
    named("gfx705", [7, 0, 5]),
    gfx("gfx801", [8, 0, 1], GCN),
    gfx("gfx802", [8, 0, 2], GCN),
    gfx("gfx803", [8, 0, 3], GCN),
    gfx("gfx805", [8, 0, 5], GCN),
    gfx("gfx810", [8, 1, 0], GCN),
    gfx("gfx900", [9, 0, 0], GCN),
    gfx("gfx902", [9, 0, 2], GCN),
    gfx("gfx904", [9, 0, 4], GCN),
    gfx("gfx906", [9, 0, 6], GCN),
    gfx("gfx908", [9, 0, 8], CDNA1),
    gfx("gfx909", [9, 0, 9], GCN),
    gfx("gfx90a", [9, 0, 10], CDNA2),
    gfx("gfx90c", [9, 0, 12], GCN),
    gfx("gfx940", [9, 4, 0], CDNA2),
    gfx("gfx941", [9, 4, 1], CDNA2),
    gfx("gfx942", [9, 4, 2], CDNA2),
    gfx("gfx950", [9, 5, 0], CDNA4),
    gfx("gfx1010", [10, 1, 0], RDNA1),
    gfx("gfx1011", [10, 1, 1], RDNA1),
    gfx("gfx1012", [10, 1, 2], RDNA1),
    gfx("gfx1013", [10, 1, 3], RDNA1),
    gfx("gfx1030", [10, 3, 0], RDNA2),
    gfx("gfx1031", [10, 3, 1], RDNA2),
    gfx("gfx1032", [10, 3, 2], RDNA2),
    gfx("gfx1033", [10, 3, 3], RDNA2),
    gfx("gfx1034", [10, 3, 4], RDNA2),
    gfx("gfx1035", [10, 3, 5], RDNA2),
    gfx("gfx1036", [10, 3, 6], RDNA2),
    gfx("gfx1100", [11, 0, 0], RDNA_LARGE),
    gfx("gfx1101", [11, 0, 1], RDNA_LARGE),
    gfx("gfx1102", [11, 0, 2], RDNA2),
    gfx("gfx1103", [11, 0, 3], RDNA2),
    gfx("gfx1150", [11, 5, 0], RDNA2),
    gfx("gfx1151", [11, 5, 1], RDNA_LARGE),
    gfx("gfx1152", [11, 5, 2], RDNA2),
    gfx("gfx1153", [11, 5, 3], RDNA2),
    gfx("gfx1154", [11, 5, 4], RDNA2),
    gfx("gfx1170", [11, 7, 0], RDNA2),
    gfx("gfx1171", [11, 7, 1], RDNA2),
    gfx("gfx1172", [11, 7, 2], RDNA2),
    gfx("gfx1200", [12, 0, 0], RDNA_LARGE),
    gfx("gfx1201", [12, 0, 1], RDNA_LARGE),
    gfx("gfx1250", [12, 5, 0], GFX12_5),
    gfx("gfx1251", [12, 5, 1], GFX12_5),
    named("gfx9-generic", [9, 0, 0]),
    named("gfx9-4-generic", [9, 4, 0]),
    named("gfx10-1-generic", [10, 1, 0]),
    named("gfx10-3-generic", [10, 3, 0]),
    named("gfx11-generic", [11, 0, 3]),
    named("gfx12-generic", [12, 0, 0]),
    gfx("gfx11-7-generic", [11, 7, 0], RDNA2),
    gfx("gfx12-5-generic", [12, 5, 0], GFX12_5),
];
