//! Cycles as a sum of named terms.

use std::fmt;

use crate::base::count::Count;
use crate::base::error::{Error, ErrorKind, Result};

const INLINE_TERMS: usize = 12;
const INLINE_CAVEATS: usize = 3;

/// What an [`Estimator`](crate::Estimator) returns: cycles as a sum of named terms, FLOPs, and
/// caveats.
///
/// The terms are the explanation that reports show, the columns of a snapshot and what a
/// calibration scales, so name them for what the hardware does. Up to 12 terms and 3 caveats
/// need no allocation.
///
/// ```
/// use vertexcost::{Cost, Count};
///
/// let elements = Count::from(4096);
/// let cost = Cost::new()
///     .term("launch", 20)
///     .overlap([("compute", elements.as_f64() / 16.0), ("memory", elements.as_f64() / 4.0)])
///     .flops(2 * elements);
/// assert_eq!(cost.cycles()?, 20 + 1024);
/// # Ok::<(), vertexcost::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Cost {
    /// Filled from the front. An empty place costs one store, where a zeroed one costs three.
    terms: [Option<(&'static str, Count)>; INLINE_TERMS],
    caveats: [Option<&'static str>; INLINE_CAVEATS],
    spilled: Option<Box<Spilled>>,
    total: Count,
    flops: Count,
    /// The sum of the terms that were given as floats. `total` holds it rounded.
    floats: f64,
}

#[derive(Clone, Default)]
struct Spilled {
    terms: Vec<(&'static str, Count)>,
    caveats: Vec<&'static str>,
}

impl Cost {
    /// No cycles and no FLOPs.
    #[inline]
    pub fn new() -> Self {
        Self {
            terms: [None; INLINE_TERMS],
            caveats: [None; INLINE_CAVEATS],
            spilled: None,
            total: Count::ZERO,
            flops: Count::ZERO,
            floats: 0.0,
        }
    }

    /// Adds cycles under a name; a name used again adds to its term.
    ///
    /// The cycles may be a [`Count`], any integer or an `f64`. Fractions carry over from term to
    /// term, so the total is rounded once and the terms still sum to it.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn term(mut self, name: &'static str, cycles: impl Cycles) -> Self {
        let cycles = cycles.whole(&mut self.floats);
        self.total += cycles;
        // Unrolled by hand, so that the places and names of a fixed chain fold away.
        macro_rules! try_places {
            ($($place:literal)*) => {$(
                match self.terms[$place] {
                    None => {
                        self.terms[$place] = Some((name, cycles));
                        return self;
                    }
                    Some((known, sum)) if known == name => {
                        self.terms[$place] = Some((name, sum + cycles));
                        return self;
                    }
                    Some(_) => {}
                }
            )*};
        }
        try_places!(0 1 2 3 4 5 6 7 8 9 10 11);
        self.spilled = Some(spill_term(self.spilled, name, cycles));
        self
    }

    /// Adds resources that work at the same time. Together they take as long as the slowest, and
    /// each term gets a share of that in proportion to its own cycles.
    #[inline]
    pub fn overlap<const N: usize>(mut self, resources: [(&'static str, impl Cycles); N]) -> Self {
        let resources = resources.map(|(name, cycles)| (name, cycles.float()));
        if let Some(&(name, fault)) = resources.iter().find(|(_, cycles)| !is_amount(*cycles)) {
            return self.term(name, fault);
        }
        let slowest = resources.iter().fold(0.0, |most: f64, (_, cycles)| most.max(*cycles));
        let sum: f64 = resources.iter().map(|(_, cycles)| cycles).sum();
        let scale = if sum > 0.0 { slowest / sum } else { 0.0 };
        for (name, cycles) in resources {
            self = self.term(name, cycles * scale);
        }
        self
    }

    /// Adds floating-point operations. A multiply-add is 2.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn flops(mut self, flops: impl Into<Count>) -> Self {
        self.flops += flops;
        self
    }

    /// Adds a reason to doubt the figure. Every report shows it.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn caveat(mut self, caveat: &'static str) -> Self {
        match self.caveats {
            [None, ..] => self.caveats[0] = Some(caveat),
            known if known.contains(&Some(caveat)) => {}
            [_, None, _] => self.caveats[1] = Some(caveat),
            [.., None] => self.caveats[2] = Some(caveat),
            _ => self.spilled = Some(spill_caveat(self.spilled, caveat)),
        }
        self
    }

    /// Adds a caveat if `applies`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn caveat_if(self, applies: bool, caveat: &'static str) -> Self {
        if applies { self.caveat(caveat) } else { self }
    }

    /// The sum of the terms.
    ///
    /// # Errors
    /// [`ErrorKind::Arithmetic`], naming the term, if a term, the sum or the FLOPs is a fault.
    #[inline]
    pub fn cycles(&self) -> Result<u64> {
        if self.total.max(self.flops).is_fault() { Err(self.fault()) } else { self.total.get() }
    }

    /// The floating-point operations.
    #[inline]
    pub fn flop_count(&self) -> Count {
        self.flops
    }

    /// The terms, in the order that they were first added.
    pub fn terms(&self) -> impl Iterator<Item = (&'static str, Count)> + Clone + '_ {
        let spilled = self.spilled.iter().flat_map(|spilled| &spilled.terms);
        self.terms.iter().flatten().chain(spilled).copied()
    }

    /// The caveats, each once.
    pub fn caveats(&self) -> impl Iterator<Item = &'static str> + Clone + '_ {
        let spilled = self.spilled.iter().flat_map(|spilled| &spilled.caveats);
        self.caveats.iter().flatten().chain(spilled).copied()
    }

    #[inline]
    pub(super) fn total(&self) -> Count {
        self.total
    }

    /// The sum of the terms before it was rounded.
    #[inline]
    pub(crate) fn unrounded(&self) -> f64 {
        self.total.as_f64() + self.remainder()
    }

    /// What rounding has left out of the total, from -0.5 up to 0.5.
    #[inline]
    fn remainder(&self) -> f64 {
        self.floats - rounded(self.floats) as f64
    }

    /// The terms, stretched to sum to [`Cost::unrounded`].
    pub(crate) fn unrounded_terms(&self) -> impl Iterator<Item = (&'static str, f64)> + '_ {
        let stretch = self.stretch();
        self.terms().map(move |(name, cycles)| (name, cycles.as_f64() * stretch))
    }

    /// Multiplies each of [`Cost::unrounded_terms`] by its scale, and rounds afresh.
    pub(super) fn scale_terms(&mut self, mut scale: impl FnMut(&str) -> f64) {
        let stretch = self.stretch();
        (self.total, self.floats) = (Count::ZERO, 0.0);
        let spilled = self.spilled.iter_mut().flat_map(|spilled| &mut spilled.terms);
        for (name, cycles) in self.terms.iter_mut().flatten().chain(spilled) {
            let scaled = cycles.as_f64() * stretch * scale(name);
            *cycles = sealed::Amount::whole(scaled, &mut self.floats);
            self.total += *cycles;
        }
    }

    fn stretch(&self) -> f64 {
        if self.remainder() == 0.0 || self.total == 0 {
            1.0
        } else {
            self.unrounded() / self.total.as_f64()
        }
    }

    #[cold]
    fn fault(&self) -> Error {
        let (place, fault) = match self.terms().find(|(_, cycles)| cycles.is_fault()) {
            Some((name, fault)) => (format!("term `{name}`"), fault),
            None if self.total.is_fault() => ("the sum of the terms".to_owned(), self.total),
            None => ("the FLOPs".to_owned(), self.flops),
        };
        Error::new(ErrorKind::Arithmetic, format!("in {place}, {}", fault.fault_error()))
    }
}

// These take the box by value so that a `Cost` under construction can stay in registers.
#[cold]
fn spill_term(spilled: Option<Box<Spilled>>, name: &'static str, cycles: Count) -> Box<Spilled> {
    let mut spilled = spilled.unwrap_or_default();
    match spilled.terms.iter_mut().find(|(known, _)| *known == name) {
        Some((_, sum)) => *sum += cycles,
        None => spilled.terms.push((name, cycles)),
    }
    spilled
}

#[cold]
fn spill_caveat(spilled: Option<Box<Spilled>>, caveat: &'static str) -> Box<Spilled> {
    let mut spilled = spilled.unwrap_or_default();
    if !spilled.caveats.contains(&caveat) {
        spilled.caveats.push(caveat);
    }
    spilled
}

impl Default for Cost {
    fn default() -> Self {
        Self::new()
    }
}

impl PartialEq for Cost {
    fn eq(&self, other: &Self) -> bool {
        (self.flops, self.remainder()) == (other.flops, other.remainder())
            && self.terms().eq(other.terms())
            && self.caveats().eq(other.caveats())
    }
}

impl fmt::Debug for Cost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cost")
            .field("terms", &self.terms().collect::<Vec<_>>())
            .field("flops", &self.flops)
            .field("caveats", &self.caveats().collect::<Vec<_>>())
            .finish()
    }
}

#[inline]
fn is_amount(cycles: f64) -> bool {
    (0.0..i64::MAX as f64).contains(&cycles)
}

#[inline]
fn rounded(cycles: f64) -> i64 {
    (cycles + 0.5) as i64
}

/// A number of cycles: a [`Count`], any integer, or an `f64`.
pub trait Cycles: sealed::Amount {}

impl<T: sealed::Amount> Cycles for T {}

mod sealed {
    use super::{Count, is_amount, rounded};

    pub trait Amount {
        /// What this adds to the rounded sum of the floats so far. Rounding that sum, and not
        /// each term in turn, lets the processor round all the terms at once.
        fn whole(self, floats: &mut f64) -> Count;
        fn float(self) -> f64;
    }

    impl<T: Into<Count>> Amount for T {
        #[cfg_attr(not(debug_assertions), inline(always))]
        fn whole(self, _: &mut f64) -> Count {
            self.into()
        }

        #[inline]
        fn float(self) -> f64 {
            self.into().as_f64()
        }
    }

    impl Amount for f64 {
        #[inline]
        fn whole(self, floats: &mut f64) -> Count {
            let sum = *floats + self;
            if !(self >= 0.0 && is_amount(sum)) {
                return match self.partial_cmp(&0.0) {
                    Some(std::cmp::Ordering::Less) => Count::NEGATIVE,
                    Some(_) if self.is_infinite() => Count::DIVIDED_BY_ZERO,
                    Some(_) => Count::OVERFLOW,
                    None => Count::NOT_A_NUMBER,
                };
            }
            let before = std::mem::replace(floats, sum);
            Count::trusted((rounded(sum) - rounded(before)) as u64)
        }

        #[inline]
        fn float(self) -> f64 {
            self
        }
    }
}
