//! A smooth maximum of the things that limit a launch, and each one's share of it.

/// The cycles that a launch would take if each alone limited it.
pub(super) struct Limits {
    pub(super) dispatch: f64,
    pub(super) latency: f64,
    pub(super) cache: f64,
    pub(super) dram: f64,
    pub(super) pipes: f64,
}

impl Limits {
    /// Shares that sum to the time of all together: the eighth root of their eighth powers, and
    /// of what pairs of them add by getting in each other's way.
    #[inline]
    pub(super) fn overlapped(self, queueing: f64, exposure: f64) -> Self {
        let in_dram = self.dram >= self.cache;
        let bandwidth = if in_dram { self.dram } else { self.cache };
        let [dispatch, latency, bandwidth, pipes] =
            [self.dispatch, self.latency, bandwidth, self.pipes].map(|x| x * x);

        let queued = clash(latency, bandwidth, queueing);
        let waiting = clash(latency, pipes, exposure);
        let moving = clash(bandwidth, pipes, exposure);
        let latency = fourth(latency) + (queued.0 + waiting.0);
        let bandwidth = fourth(bandwidth) + (queued.1 + moving.0);
        let pipes = fourth(pipes) + (waiting.1 + moving.1);
        let dispatch = fourth(dispatch);

        let sum = (dispatch + (latency + bandwidth + pipes)).max(f64::MIN_POSITIVE);
        let scale = sum.sqrt().sqrt().sqrt() * (1.0 / sum);
        let (cache, dram) = if in_dram { (0.0, bandwidth) } else { (bandwidth, 0.0) };
        Self {
            dispatch: dispatch * scale,
            latency: latency * scale,
            cache: cache * scale,
            dram: dram * scale,
            pipes: pipes * scale,
        }
    }
}

/// `weight` x ((a + b)^4 - a^4 - b^4), divided between the two by their exponents.
#[inline]
fn clash(a: f64, b: f64, weight: f64) -> (f64, f64) {
    let (aa, ab, bb) = (a * a, a * b, b * b);
    (weight * ab * (3.0 * (aa + ab) + bb), weight * ab * (3.0 * (bb + ab) + aa))
}

/// `powi` may round differently from host to host.
#[inline]
pub(super) fn fourth(x: f64) -> f64 {
    (x * x) * (x * x)
}
