//! The one table of fields, which drives access, encoding, parsing and printing.

use std::ops::RangeInclusive;

use super::KernelCode;
use crate::base::error::{Error, ErrorKind, Result};

/// A run of bits in the header.
pub(super) struct Field {
    identifier: &'static str,
    alias: Option<&'static str>,
    byte: usize,
    shift: u32,
    width: u32,
    is_signed: bool,
}

impl Field {
    pub(super) fn find(name: &str) -> Result<&'static Self> {
        let names = |field: &'static Self| [field.name()].into_iter().chain(field.alias);
        let found = FIELDS.iter().find(|field| names(field).any(|known| known == name));
        found.ok_or_else(|| Error::unknown("field", name, FIELDS.iter().flat_map(names)))
    }

    pub(super) fn name(&self) -> &'static str {
        self.identifier.strip_prefix("r#").unwrap_or(self.identifier)
    }

    fn range(&self) -> RangeInclusive<i128> {
        let least = if self.is_signed { -(1 << (self.width - 1)) } else { 0 };
        least..=least + self.mask()
    }

    fn mask(&self) -> i128 {
        (1 << self.width) - 1
    }

    /// Sixteen bytes from the field's own; the header goes on for more than that after the last.
    fn window(&self, code: &KernelCode) -> i128 {
        i128::from_le_bytes(std::array::from_fn(|index| code.0[self.byte + index]))
    }

    pub(super) fn read(&self, code: &KernelCode) -> i128 {
        self.wrapped(self.window(code) >> self.shift)
    }

    pub(super) fn write(&self, code: &mut KernelCode, value: i128) -> Result<()> {
        let range = self.range();
        if !range.contains(&value) {
            let (name, least, most) = (self.name(), range.start(), range.end());
            let message = format!("`{name}` holds {least} to {most}, not {value}");
            return Err(Error::new(ErrorKind::OutOfRange, message));
        }
        self.store(code, value);
        Ok(())
    }

    pub(super) fn store(&self, code: &mut KernelCode, value: i128) {
        let others = self.window(code) & !(self.mask() << self.shift);
        let window = others | (value & self.mask()) << self.shift;
        code.0[self.byte..][..16].copy_from_slice(&window.to_le_bytes());
    }

    /// What an assembler's 64-bit result means here. LLVM prints whole words as signed whatever
    /// their type, so they take either sign if no bit is lost.
    pub(super) fn interpret(&self, value: i64) -> i128 {
        let value = i128::from(value);
        let fits = self.width >= 16 && (-(1 << (self.width - 1))..=self.mask()).contains(&value);
        if fits { self.wrapped(value) } else { value }
    }

    fn wrapped(&self, bits: i128) -> i128 {
        let least = *self.range().start();
        (bits.wrapping_sub(least) & self.mask()) + least
    }
}

/// `name | alias: type = byte, first bit, bits;` for each field, in the order that LLVM prints.
macro_rules! fields {
    ($(
        #[doc = $doc:literal]
        $name:ident $(| $alias:ident)?: $type:ident = $byte:literal, $shift:literal, $width:literal;
    )*) => {
        #[allow(non_upper_case_globals, reason = "each is spelled as its field")]
        pub(super) mod named {
            use super::Field;
            $(pub(in super::super) const $name: Field = Field {
                identifier: stringify!($name),
                alias: fields!(@alias $($alias)?),
                byte: $byte,
                shift: $shift,
                width: $width,
                is_signed: stringify!($type).as_bytes()[0] == b'i',
            };)*
        }

        pub(super) static FIELDS: &[Field] = &[$(named::$name),*];

        /// The fields, typed.
        impl KernelCode {$(
            #[doc = $doc]
            $(#[doc = concat!("Also named `", stringify!($alias), "`.")])?
            pub fn $name(&self) -> $type {
                fields!(@convert $type, named::$name.read(self))
            }
        )*}
    };
    (@alias) => { None };
    (@alias $alias:ident) => { Some(stringify!($alias)) };
    (@convert bool, $value:expr) => { $value != 0 };
    (@convert $type:ident, $value:expr) => { $value as $type };
}

fields! {
    /// Major version of this header's format.
    amd_code_version_major | kernel_code_version_major: u32 = 0, 0, 32;
    /// Minor version of this header's format.
    amd_code_version_minor | kernel_code_version_minor: u32 = 4, 0, 32;
    /// 1 for an AMD GPU.
    amd_machine_kind | machine_kind: u16 = 8, 0, 16;
    /// The chip's generation: 9 in gfx90a.
    amd_machine_version_major | machine_version_major: u16 = 10, 0, 16;
    /// The chip's minor version: 0 in gfx90a.
    amd_machine_version_minor | machine_version_minor: u16 = 12, 0, 16;
    /// The chip's stepping: 10 in gfx90a.
    amd_machine_version_stepping | machine_version_stepping: u16 = 14, 0, 16;
    /// From this header to the first instruction.
    kernel_code_entry_byte_offset: i64 = 16, 0, 64;
    /// Code to prefetch.
    kernel_code_prefetch_byte_size: u64 = 32, 0, 64;
    /// Blocks of vector registers, less one.
    granulated_workitem_vgpr_count | compute_pgm_rsrc1_vgprs: u8 = 48, 0, 6;
    /// Blocks of scalar registers, less one.
    granulated_wavefront_sgpr_count | compute_pgm_rsrc1_sgprs: u8 = 48, 6, 4;
    /// The priority that waves start at.
    priority | compute_pgm_rsrc1_priority: u8 = 48, 10, 2;
    /// Rounding and denormal modes.
    float_mode | compute_pgm_rsrc1_float_mode: u8 = 48, 12, 8;
    /// Waves start in privileged mode.
    r#priv | compute_pgm_rsrc1_priv: bool = 48, 20, 1;
    /// Clamping turns NaN into 0.
    enable_dx10_clamp | compute_pgm_rsrc1_dx10_clamp: bool = 48, 21, 1;
    /// Waves start in single-step mode.
    debug_mode | compute_pgm_rsrc1_debug_mode: bool = 48, 22, 1;
    /// Signalling NaNs are handled as IEEE 754 says.
    enable_ieee_mode | compute_pgm_rsrc1_ieee_mode: bool = 48, 23, 1;
    /// A block may span both CUs of a work-group processor.
    enable_wgp_mode | compute_pgm_rsrc1_wgp_mode: bool = 48, 29, 1;
    /// Memory results return in order.
    enable_mem_ordered | compute_pgm_rsrc1_mem_ordered: bool = 48, 30, 1;
    /// Waves are scheduled so that all make progress.
    enable_fwd_progress | compute_pgm_rsrc1_fwd_progress: bool = 48, 31, 1;
    /// A wave is given its offset in scratch memory.
    enable_sgpr_private_segment_wave_byte_offset | compute_pgm_rsrc2_scratch_en: bool = 52, 0, 1;
    /// Scalar registers that the dispatch fills.
    user_sgpr_count | compute_pgm_rsrc2_user_sgpr: u8 = 52, 1, 5;
    /// A trap handler is present.
    enable_trap_handler | compute_pgm_rsrc2_trap_handler: bool = 52, 6, 1;
    /// A wave is given its block's x index.
    enable_sgpr_workgroup_id_x | compute_pgm_rsrc2_tgid_x_en: bool = 52, 7, 1;
    /// A wave is given its block's y index.
    enable_sgpr_workgroup_id_y | compute_pgm_rsrc2_tgid_y_en: bool = 52, 8, 1;
    /// A wave is given its block's z index.
    enable_sgpr_workgroup_id_z | compute_pgm_rsrc2_tgid_z_en: bool = 52, 9, 1;
    /// A wave is given its block's size in waves.
    enable_sgpr_workgroup_info | compute_pgm_rsrc2_tg_size_en: bool = 52, 10, 1;
    /// A thread is given its index in x (0), x and y (1), or all three (2).
    enable_vgpr_workitem_id | compute_pgm_rsrc2_tidig_comp_cnt: u8 = 52, 11, 2;
    /// Traps on address watches and memory violations.
    enable_exception_msb | compute_pgm_rsrc2_excp_en_msb: u8 = 52, 13, 2;
    /// LDS in allocation units.
    granulated_lds_size | compute_pgm_rsrc2_lds_size: u16 = 52, 15, 9;
    /// Traps on arithmetic exceptions.
    enable_exception | compute_pgm_rsrc2_excp_en: u8 = 52, 24, 7;
    /// A wave is given the scratch buffer's descriptor.
    enable_sgpr_private_segment_buffer: bool = 56, 0, 1;
    /// A wave is given the dispatch packet's address.
    enable_sgpr_dispatch_ptr: bool = 56, 1, 1;
    /// A wave is given the queue's address.
    enable_sgpr_queue_ptr: bool = 56, 2, 1;
    /// A wave is given the arguments' address.
    enable_sgpr_kernarg_segment_ptr: bool = 56, 3, 1;
    /// A wave is given the dispatch's id.
    enable_sgpr_dispatch_id: bool = 56, 4, 1;
    /// A wave is given the start of flat scratch.
    enable_sgpr_flat_scratch_init: bool = 56, 5, 1;
    /// A wave is given a thread's scratch size.
    enable_sgpr_private_segment_size: bool = 56, 6, 1;
    /// A wave is given the grid's blocks in x.
    enable_sgpr_grid_workgroup_count_x: bool = 56, 7, 1;
    /// A wave is given the grid's blocks in y.
    enable_sgpr_grid_workgroup_count_y: bool = 56, 8, 1;
    /// A wave is given the grid's blocks in z.
    enable_sgpr_grid_workgroup_count_z: bool = 56, 9, 1;
    /// Waves have 32 threads.
    enable_wavefront_size32: bool = 56, 10, 1;
    /// Wave ids are made for ordered appends to GDS.
    enable_ordered_append_gds: bool = 56, 16, 1;
    /// Scratch is interleaved in elements of `2 << n` bytes.
    private_element_size: u8 = 56, 17, 2;
    /// Global addresses have 64 bits.
    is_ptr64: bool = 56, 19, 1;
    /// The stack's size is not known when compiling.
    is_dynamic_callstack: bool = 56, 20, 1;
    /// The code supports a debugger.
    is_debug_enabled: bool = 56, 21, 1;
    /// The code can replay memory accesses after a page fault.
    is_xnack_enabled: bool = 56, 22, 1;
    /// Scratch memory of each thread.
    workitem_private_segment_byte_size: u32 = 60, 0, 32;
    /// Static LDS of each block.
    workgroup_group_segment_byte_size: u32 = 64, 0, 32;
    /// GDS of the dispatch.
    gds_segment_byte_size: u32 = 68, 0, 32;
    /// Size of the arguments.
    kernarg_segment_byte_size: u64 = 72, 0, 64;
    /// Fine-grained barriers of each block.
    workgroup_fbarrier_count: u32 = 80, 0, 32;
    /// Scalar registers of each wave.
    wavefront_sgpr_count: u16 = 84, 0, 16;
    /// Vector registers of each thread.
    workitem_vgpr_count: u16 = 86, 0, 16;
    /// The first reserved vector register.
    reserved_vgpr_first: u16 = 88, 0, 16;
    /// Reserved vector registers.
    reserved_vgpr_count: u16 = 90, 0, 16;
    /// The first reserved scalar register.
    reserved_sgpr_first: u16 = 92, 0, 16;
    /// Reserved scalar registers.
    reserved_sgpr_count: u16 = 94, 0, 16;
    /// Where a debugger finds a wave's scratch offset.
    debug_wavefront_private_segment_offset_sgpr: u16 = 96, 0, 16;
    /// Where a debugger finds the scratch descriptor.
    debug_private_segment_buffer_sgpr: u16 = 98, 0, 16;
    /// Log2 of the arguments' alignment.
    kernarg_segment_alignment: u8 = 100, 0, 8;
    /// Log2 of the alignment of LDS.
    group_segment_alignment: u8 = 101, 0, 8;
    /// Log2 of the alignment of scratch memory.
    private_segment_alignment: u8 = 102, 0, 8;
    /// Log2 of the threads in a wave.
    wavefront_size: u8 = 103, 0, 8;
    /// The finalizer's calling convention, or -1.
    call_convention: i32 = 104, 0, 32;
    /// For the loader's own use.
    runtime_loader_kernel_symbol: u64 = 120, 0, 64;
}
