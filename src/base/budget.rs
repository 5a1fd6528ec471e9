use alloc::{string::String, vec::Vec};

use super::error::{Error, Result, error};
use super::limits::{Limit, Limits, exceeded};

/// The memory that a task may still take. It counts capacity, not length.
pub(crate) struct Budget {
    allowed: u64,
    spent: u64,
    /// What the memory is for, in an error.
    what: &'static str,
    limits: Limits,
    /// Bytes decompressed so far, beyond those that were stored.
    inflated: u64,
}

impl Budget {
    pub(crate) fn new(limits: &Limits) -> Self {
        Self::for_task("the model's index", limits, 0)
    }

    /// A budget of `extra` bytes beyond the memory limit.
    #[inline]
    pub(crate) fn for_task(what: &'static str, limits: &Limits, extra: usize) -> Self {
        let allowed = limits.get(Limit::Memory).saturating_add(extra as u64);
        Self { allowed, spent: 0, what, limits: *limits, inflated: 0 }
    }

    /// Charges for decompressing something into `gain` more bytes than it took.
    pub(crate) fn inflate(&mut self, gain: usize) -> Result<()> {
        self.inflated += gain as u64;
        self.limits.check(Limit::Expansion, self.inflated, "decompressing the table")?;
        self.spend(gain)
    }

    pub(crate) fn spend(&mut self, bytes: usize) -> Result<()> {
        self.spent = self.spent.saturating_add(bytes as u64);
        if self.spent > self.allowed {
            return Err(exceeded(Limit::Memory, self.limits.get(Limit::Memory), self.what));
        }
        Ok(())
    }

    #[inline(always)]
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

    #[inline]
    pub(crate) fn push_str(&mut self, string: &mut String, text: &str) -> Result<()> {
        if string.capacity() - string.len() < text.len() {
            let capacity = self.grow::<u8>(string.capacity(), string.len() + text.len())?;
            string.try_reserve_exact(capacity - string.len()).map_err(|_| out_of_memory())?;
        }
        string.push_str(text);
        Ok(())
    }

    /// Makes room for a guess of `len` items, if that takes only a small share of what is left.
    pub(crate) fn reserve_guess<T>(&mut self, vec: &mut Vec<T>, len: usize) -> Result<()> {
        let is_cheap =
            len as u64 <= self.allowed.saturating_sub(self.spent) / 32 / size_of::<T>() as u64;
        if is_cheap { self.reserve(vec, len.saturating_sub(vec.len())) } else { Ok(()) }
    }

    #[inline(always)]
    fn reserve<T>(&mut self, vec: &mut Vec<T>, more: usize) -> Result<()> {
        if vec.capacity() - vec.len() < more { self.enlarge(vec, more) } else { Ok(()) }
    }

    #[cold]
    fn enlarge<T>(&mut self, vec: &mut Vec<T>, more: usize) -> Result<()> {
        let capacity = self.grow::<T>(vec.capacity(), vec.len() + more)?;
        vec.try_reserve_exact(capacity - vec.len()).map_err(|_| out_of_memory())
    }

    /// Charges for growing an array to hold `needed` items, and returns its new capacity. That
    /// fits a `u32`.
    #[cold]
    fn grow<T>(&mut self, capacity: usize, needed: usize) -> Result<usize> {
        // Growth stops short of the limit, to leave room for the other arrays.
        let share = self.allowed.saturating_sub(self.spent) / 4 / size_of::<T>() as u64;
        // A small array is copied when it grows, and each copy touches new pages.
        let wanted =
            if capacity * size_of::<T>() < 128 << 10 { 3 * capacity + 4 } else { capacity };
        let growth = (share.min(wanted as u64) as usize).max(needed - capacity);
        self.spend(growth.saturating_mul(size_of::<T>()))?;
        let capacity = capacity.checked_add(growth);
        capacity.filter(|&capacity| u32::try_from(capacity).is_ok()).ok_or_else(out_of_memory)
    }
}

impl AsMut<Self> for Budget {
    fn as_mut(&mut self) -> &mut Self {
        self
    }
}

#[cold]
fn out_of_memory() -> Error {
    error!(OutOfMemory, "no memory for the model's index")
}
