//! The kernels of a program, after Celeritas' `KernelRegistry`.

use std::sync::{Mutex, MutexGuard, PoisonError};

use serde::{Serialize, Serializer};

use super::LaunchCalculator;

/// The kernels of a program, with their attributes and launch counters. Threads may share it.
///
/// It only grows, and does not merge equal names. It prints as a table and serializes as a list.
///
/// ```
/// use vertexcost::gpu::{KernelRegistry, LaunchCalculator};
/// use vertexcost::{Codelet, Kind};
///
/// let fill = Codelet::new("fill", Kind::Kernel, ["Output<Vector<float>> x"])?;
/// let calculator = LaunchCalculator::new(&fill, "gfx942".parse()?)?.with_block(256)?;
///
/// let registry = KernelRegistry::new();
/// let id = registry.insert(&calculator);
/// calculator.launch(1000)?;
/// assert_eq!(registry.get(id).map(|kernel| kernel.threads_launched()), Some(1000));
/// # Ok::<(), vertexcost::Error>(())
/// ```
#[derive(Debug, Default)]
pub struct KernelRegistry(Mutex<Vec<LaunchCalculator>>);

impl KernelRegistry {
    /// An empty registry.
    pub const fn new() -> Self {
        Self(Mutex::new(Vec::new()))
    }

    /// Adds a calculator and gives its id. Ids count from 0.
    pub fn insert(&self, calculator: &LaunchCalculator) -> usize {
        let mut kernels = self.lock();
        kernels.push(calculator.clone());
        kernels.len() - 1
    }

    /// The calculator with this id.
    pub fn get(&self, id: usize) -> Option<LaunchCalculator> {
        self.lock().get(id).cloned()
    }

    /// Every calculator, in the order of their ids.
    pub fn kernels(&self) -> Vec<LaunchCalculator> {
        self.lock().clone()
    }

    fn lock(&self) -> MutexGuard<'_, Vec<LaunchCalculator>> {
        // A list that only grows is whole even after a panic elsewhere.
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Serialize for KernelRegistry {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.kernels().serialize(serializer)
    }
}
