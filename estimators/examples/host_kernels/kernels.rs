//! The code that is measured.

/// `y += a * x`.
pub(crate) fn axpy(a: f32, x: &[f32], y: &mut [f32]) {
    for (y, x) in y.iter_mut().zip(x) {
        *y += a * x;
    }
}

/// The polynomial at each `x`, by Horner's rule.
pub(crate) fn polynomial(coefficients: &[f32], x: &[f32], y: &mut [f32]) {
    for (y, x) in y.iter_mut().zip(x) {
        *y = coefficients.iter().fold(0.0, |sum, coefficient| sum * x + coefficient);
    }
}

/// A matrix in compressed sparse rows.
pub(crate) struct SparseMatrix {
    row_ends: Vec<u32>,
    columns: Vec<u32>,
    values: Vec<f32>,
}

impl SparseMatrix {
    /// Rows of these lengths, with their entries scattered over `width` columns.
    pub(crate) fn scattered(lengths: Vec<usize>, width: usize) -> Self {
        let mut random = Random::default();
        let (mut row_ends, mut columns) = (Vec::new(), Vec::new());
        for length in lengths {
            columns.extend((0..length).map(|_| random.below(width) as u32));
            row_ends.push(columns.len() as u32);
        }
        Self { row_ends, values: vec![0.5; columns.len()], columns }
    }

    /// `y = self * x`.
    pub(crate) fn multiply(&self, x: &[f32], y: &mut [f32]) {
        let mut start = 0;
        for (y, &end) in y.iter_mut().zip(&self.row_ends) {
            let row = start..end as usize;
            let entries = self.values[row.clone()].iter().zip(&self.columns[row]);
            *y = entries.map(|(value, &column)| value * x[column as usize]).sum();
            start = end as usize;
        }
    }
}

/// A linear congruential generator, so that every run measures the same data.
#[derive(Default)]
pub(crate) struct Random(u64);

impl Random {
    pub(crate) fn below(&mut self, end: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.0 >> 33) as usize % end
    }
}
