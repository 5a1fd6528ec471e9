use alloc::vec::Vec;

use crate::error::{Result, error};
use crate::limits::{Limit, Limits, exceeded};

/// The memory that opening a model may still take. It counts capacity, not length.
pub(crate) struct Budget {
    allowed: u64,
    spent: u64,
}

impl Budget {
    pub(crate) fn new(limits: &Limits) -> Self {
        Self { allowed: limits.get(Limit::Memory), spent: 0 }
    }

    pub(crate) fn spend(&mut self, bytes: usize) -> Result<()> {
        self.spent = self.spent.saturating_add(bytes as u64);
        if self.spent > self.allowed {
            return Err(exceeded(Limit::Memory, self.allowed, "the model's index"));
        }
        Ok(())
    }

    #[inline]
    pub(crate) fn push<T>(&mut self, vec: &mut Vec<T>, item: T) -> Result<()> {
        self.reserve(vec, 1)?;
        vec.push(item);
        Ok(())
    }

    #[inline]
    pub(crate) fn extend<T: Copy>(&mut self, vec: &mut Vec<T>, items: &[T]) -> Result<()> {
        self.reserve(vec, items.len())?;
        vec.extend_from_slice(items);
        Ok(())
    }

    /// Makes room for `more` items. The length then still fits a `u32`.
    #[inline]
    pub(crate) fn reserve<T>(&mut self, vec: &mut Vec<T>, more: usize) -> Result<()> {
        if vec.capacity() - vec.len() < more { self.grow(vec, more) } else { Ok(()) }
    }

    #[cold]
    fn grow<T>(&mut self, vec: &mut Vec<T>, more: usize) -> Result<()> {
        // Doubling stops short of the limit, to leave room for the other tables.
        let share = self.allowed.saturating_sub(self.spent) / 4 / size_of::<T>() as u64;
        let doubling = share.min(vec.capacity().max(32) as u64) as usize;
        let growth = doubling.max(more - (vec.capacity() - vec.len()));
        self.spend(growth.saturating_mul(size_of::<T>()))?;
        let capacity = vec.capacity().saturating_add(growth);
        if u32::try_from(capacity).is_err() || vec.try_reserve_exact(capacity - vec.len()).is_err()
        {
            return Err(error!(OutOfMemory, "no memory for the model's index"));
        }
        Ok(())
    }
}
