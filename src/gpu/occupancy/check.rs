//! Whether a launch is within an architecture's limits.

use super::advice::Case;
use super::resident::{MAX_BLOCK, declared_max_block};
use super::{Limit, Occupancy};
use crate::base::error::{Error, ErrorKind, Result};
use crate::model::{Launch, Resources};
use crate::target::Architecture;

const NVIDIA_GRID: [u64; 3] = [i32::MAX as u64, 65535, 65535];
const NVIDIA_BLOCK_DEPTH: u64 = 64;
/// A dispatch packet counts each side of the grid in threads, in 32 bits.
const AMD_GRID_THREADS: u64 = u32::MAX as u64;

impl Architecture {
    /// Checks that a kernel can be launched in this shape, and gives its occupancy, which is then
    /// at least one block. It allocates only for an error.
    ///
    /// ```
    /// use vertexcost::{Launch, Resources, gpu::Architecture};
    ///
    /// let (turing, kernel) = ("sm_75".parse::<Architecture>()?, Resources::new().with_registers(72));
    /// assert_eq!(turing.check_launch(&kernel, &Launch::linear(40, 256))?.blocks_per_unit(), 3);
    ///
    /// let refused = turing.check_launch(&kernel, &Launch::linear(40, 1024)).unwrap_err();
    /// assert!(refused.message().contains("at most 64 registers"));
    /// # Ok::<(), vertexcost::Error>(())
    /// ```
    ///
    /// # Errors
    /// Of kind [`ErrorKind::Unsupported`] and naming the limit, if the grid, the block or a
    /// resource is too large. Also as [`Architecture::occupancy`].
    #[inline]
    pub fn check_launch(self, resources: &Resources, launch: &Launch) -> Result<Occupancy> {
        launch.check()?;
        let block = launch.block_threads().get()?;
        let occupancy = self.occupancy(resources, block, launch.dynamic_shared())?;
        if occupancy.blocks_per_unit() == 0 {
            return Err(self.cannot_launch(resources, block, launch.dynamic_shared()));
        }
        self.check_shape(resources, launch)?;
        Ok(occupancy)
    }

    /// The launch has passed its own check, so no product overflows.
    #[inline]
    pub(super) fn check_shape(self, resources: &Resources, launch: &Launch) -> Result<()> {
        let (grid, block) = (launch.grid(), launch.block());
        for axis in 0..3 {
            let (unit, size, most) = match self.is_amd() {
                true => ("threads", grid[axis] * block[axis], AMD_GRID_THREADS),
                false => ("blocks", grid[axis], NVIDIA_GRID[axis]),
            };
            if size > most {
                return Err(self.too_long("grid", unit, axis, size, most));
            }
        }
        if !self.is_amd() && block[2] > NVIDIA_BLOCK_DEPTH {
            return Err(self.too_long("block", "threads", 2, block[2], NVIDIA_BLOCK_DEPTH));
        }
        if let Some(cluster) = resources.cluster()
            && (0..3).any(|axis| !grid[axis].is_multiple_of(cluster[axis].into()))
        {
            return Err(not_in_clusters(cluster, grid));
        }
        match resources.required_block() {
            Some(required) if required.map(u64::from) != block => {
                Err(not_required(required, block))
            }
            _ => Ok(()),
        }
    }

    #[cold]
    fn too_long(self, what: &str, unit: &str, axis: usize, size: u64, most: u64) -> Error {
        let axis = ["x", "y", "z"][axis];
        unsupported(format!("a {what} on {self} has at most {most} {unit} in {axis}, not {size}"))
    }

    /// Why not even one block fits.
    #[cold]
    pub(super) fn cannot_launch(self, resources: &Resources, block: u64, dynamic: u64) -> Error {
        let limit = match self.occupancy(resources, block, dynamic) {
            Ok(occupancy) => occupancy.limited_by(),
            Err(error) => return error,
        };
        let case = Case::new(self, resources, block, dynamic);
        let (used, most) = (case.used(limit).unwrap_or(0), case.most(limit, 1).unwrap_or(0));
        let bound = declared_max_block(resources);
        unsupported(match limit {
            Limit::Registers => format!(
                "a block of {block} threads on {self} can have at most {most} registers for each \
                 thread, not {used}"
            ),
            Limit::ScalarRegisters => {
                format!("a wave on {self} has at most {most} scalar registers, not {used}")
            }
            Limit::SharedMemory => {
                format!("a block on {self} has at most {most} bytes of shared memory, not {used}")
            }
            Limit::Barriers => format!("a block on {self} has at most {most} barriers, not {used}"),
            _ if bound < MAX_BLOCK.into() => {
                format!(
                    "the kernel was compiled for blocks of at most {bound} threads, not {block}"
                )
            }
            _ => format!("a block on {self} has at most {bound} threads, not {block}"),
        })
    }
}

#[cold]
fn not_required(required: [u32; 3], block: [u64; 3]) -> Error {
    unsupported(format!(
        "the kernel was compiled for blocks of exactly {required:?}, not {block:?}"
    ))
}

#[cold]
fn not_in_clusters(cluster: [u32; 3], grid: [u64; 3]) -> Error {
    unsupported(format!(
        "the kernel was compiled for clusters of {cluster:?} blocks, and a grid of {grid:?} is no \
         whole number of them"
    ))
}

fn unsupported(message: String) -> Error {
    Error::new(ErrorKind::Unsupported, message)
}
