//! Small symmetric systems. The loops are written out because ndarray's products choose fused
//! instructions by host, and a fit must give the same bytes everywhere.

use ndarray::Array2;

/// The Cholesky factor of some rows and columns of a matrix, grown one at a time.
pub(super) struct Factor<'a> {
    matrix: &'a Array2<f64>,
    members: Vec<usize>,
    /// The lower triangle.
    rows: Vec<Vec<f64>>,
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

impl<'a> Factor<'a> {
    pub(super) fn new(matrix: &'a Array2<f64>) -> Self {
        Self { matrix, members: Vec::new(), rows: Vec::new() }
    }

    /// The factor of `members`, each with `ridge` added to its diagonal.
    pub(super) fn of(
        matrix: &'a Array2<f64>,
        members: impl IntoIterator<Item = usize>,
        ridge: impl Fn(usize) -> f64,
    ) -> Self {
        let mut factor = Self::new(matrix);
        for member in members {
            factor.add(member, ridge(member), 0.0);
        }
        factor
    }

    /// Adds a member, if more than `least` of its diagonal is left that the others do not explain.
    pub(super) fn add(&mut self, member: usize, ridge: f64, least: f64) -> bool {
        let mut row = self.forward(|other| self.matrix[[member, other]]);
        let left = self.matrix[[member, member]] + ridge - dot(&row, &row);
        if left > least {
            row.push(left.sqrt());
            self.rows.push(row);
            self.members.push(member);
        }
        left > least
    }

    fn forward(&self, right_side: impl Fn(usize) -> f64) -> Vec<f64> {
        let mut solved = Vec::with_capacity(self.rows.len() + 1);
        for (row, &member) in self.rows.iter().zip(&self.members) {
            solved.push((right_side(member) - dot(row, &solved)) / row[solved.len()]);
        }
        solved
    }

    /// Each member and its part of the solution.
    pub(super) fn solve(&self, right_side: impl Fn(usize) -> f64) -> Vec<(usize, f64)> {
        let mut solved = self.forward(right_side);
        for (last, row) in self.rows.iter().enumerate().rev() {
            let value = solved[last] / row[last];
            solved[last] = value;
            solved[..last].iter_mut().zip(row).for_each(|(earlier, by)| *earlier -= by * value);
        }
        self.members.iter().copied().zip(solved).collect()
    }

    /// A member's entry on the diagonal of the inverse.
    pub(super) fn inverse_diagonal(&self, member: usize) -> f64 {
        let column = self.forward(|other| f64::from(other == member));
        dot(&column, &column)
    }
}
