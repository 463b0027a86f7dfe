//! Matrices with few entries, and their products with dense ones.

use super::add_scaled;
use super::linear::{Matrix, Vector};

/// A list of row, column and value. Entries at the same place add up.
#[derive(Debug, Clone)]
pub(crate) struct Sparse {
    pub(crate) rows: usize,
    pub(crate) columns: usize,
    pub(crate) entries: Vec<(usize, usize, f64)>,
}

impl Sparse {
    /// `value` times the identity.
    pub(crate) fn scalar(size: usize, value: f64) -> Self {
        Self { rows: size, columns: size, entries: (0..size).map(|at| (at, at, value)).collect() }
    }

    pub(crate) fn of(matrix: &Matrix) -> Self {
        let (rows, columns) = matrix.shape();
        let entries = matrix.as_slice().iter().enumerate().filter(|(_, value)| **value != 0.0);
        let entries = entries.map(|(at, &value)| (at % rows, at / rows, value)).collect();
        Self { rows, columns, entries }
    }

    pub(crate) fn dense(&self) -> Matrix {
        let mut matrix = Matrix::zeros(self.rows, self.columns);
        self.add_to(&mut matrix, 1.0);
        matrix
    }

    /// Adds `weight` times this to the first rows and columns of `matrix`.
    pub(crate) fn add_to(&self, matrix: &mut Matrix, weight: f64) {
        let rows = matrix.nrows();
        let sums = matrix.as_mut_slice();
        self.entries.iter().for_each(|&(row, to, value)| sums[to * rows + row] += weight * value);
    }

    /// The Kronecker product: each entry becomes that multiple of `block`.
    pub(crate) fn kronecker(mut self, block: &Self) -> Self {
        if let (1, 1, &[(_, _, factor)]) = (block.rows, block.columns, block.entries.as_slice()) {
            self.entries.iter_mut().for_each(|entry| entry.2 *= factor);
            return self;
        }
        let mut entries = Vec::with_capacity(self.entries.len() * block.entries.len());
        for &(row, column, value) in &self.entries {
            let (row, column) = (row * block.rows, column * block.columns);
            entries
                .extend(block.entries.iter().map(|it| (row + it.0, column + it.1, value * it.2)));
        }
        Self { rows: self.rows * block.rows, columns: self.columns * block.columns, entries }
    }

    /// This times a column.
    pub(crate) fn apply(&self, column: &Vector) -> Vector {
        let mut sums = Vector::zeros(self.rows);
        self.entries.iter().for_each(|&(row, to, value)| sums[row] += value * column[to]);
        sums
    }

    /// This times `right`.
    pub(crate) fn times(&self, right: &Matrix) -> Matrix {
        // An entry costs about as much as six of a dense product.
        if 6 * self.entries.len() > self.rows * self.columns && self.rows > 24 {
            return self.dense() * right;
        }
        let mut result = Matrix::zeros(self.rows, right.ncols());
        let (rows, inner) = (self.rows, self.columns);
        // Two columns at a time share the work of reading an entry.
        let mut sums = result.as_mut_slice().chunks_exact_mut(2 * rows);
        let mut factors = right.as_slice().chunks_exact(2 * inner);
        for (sums, factors) in sums.by_ref().zip(factors.by_ref()) {
            let (sums, factors) = (sums.split_at_mut(rows), factors.split_at(inner));
            for &(row, to, value) in &self.entries {
                sums.0[row] += value * factors.0[to];
                sums.1[row] += value * factors.1[to];
            }
        }
        let (sums, factors) = (sums.into_remainder(), factors.remainder());
        if !sums.is_empty() {
            self.entries.iter().for_each(|&(row, to, value)| sums[row] += value * factors[to]);
        }
        result
    }

    /// Adds `weight` times `left` times this to `sums`. Both hold their columns end to end.
    pub(crate) fn add_product(&self, sums: &mut [f64], left: &[f64], weight: f64) {
        let rows = left.len() / self.rows;
        for &(from, to, value) in &self.entries {
            add_scaled(&mut sums[to * rows..][..rows], &left[from * rows..], weight * value);
        }
    }

    /// `left` times this.
    pub(crate) fn after(&self, left: &Matrix) -> Matrix {
        let mut result = Matrix::zeros(left.nrows(), self.columns);
        self.add_product(result.as_mut_slice(), left.as_slice(), 1.0);
        result
    }
}
