/// How stored elements become a weight: they are read in one shape, and its axes are permuted.
#[derive(Clone, Debug)]
pub(crate) struct Arrangement {
    stored: Vec<u64>,
    /// Axis `i` of the weight is axis `permutation[i]` of `stored`.
    permutation: Vec<usize>,
    shape: Vec<u64>,
}

impl Arrangement {
    pub(crate) fn new(stored: Vec<u64>) -> Self {
        Self { permutation: (0..stored.len()).collect(), shape: stored.clone(), stored }
    }

    pub(crate) fn permuted(stored: &[u64], axes: &[usize]) -> Self {
        let shape = axes.iter().map(|&axis| stored[axis]).collect();
        Self { stored: stored.into(), permutation: axes.into(), shape }
    }

    pub(crate) fn stored(&self) -> &[u64] {
        &self.stored
    }

    pub(crate) fn permutation(&self) -> &[usize] {
        &self.permutation
    }

    pub(crate) fn shape(&self) -> &[u64] {
        &self.shape
    }

    pub(crate) fn is_permuted(&self) -> bool {
        !self.permutation.is_sorted()
    }

    /// Permutes the weight's axes once more, as `numpy.transpose` would.
    pub(crate) fn permute(&mut self, axes: &[usize]) {
        self.permutation = axes.iter().map(|&axis| self.permutation[axis]).collect();
        self.shape = axes.iter().map(|&axis| self.shape[axis]).collect();
    }

    /// Removes a stored axis of length 1.
    pub(super) fn remove_axis(&mut self, axis: usize) {
        self.stored.remove(axis);
        self.permutation.retain(|&other| other != axis);
        self.permutation.iter_mut().for_each(|other| *other -= usize::from(*other > axis));
        self.shape = self.permutation.iter().map(|&axis| self.stored[axis]).collect();
    }
}
