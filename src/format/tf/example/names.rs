//! Finds the position of a wanted feature by its name, which is most of the work for scalars.
//!
//! A file only asks the table and adds nothing to it, so the hash need not resist collisions.

#[derive(Clone, Debug)]
pub(super) struct FeatureNames {
    /// Mostly empty, and a power of two long.
    slots: Vec<Option<NameSlot>>,
}

#[derive(Clone, Debug)]
struct NameSlot {
    ends: [u64; 2],
    name: Box<[u8]>,
    position: usize,
}

impl FeatureNames {
    pub(super) fn with_capacity(len: usize) -> Self {
        Self { slots: vec![None; (4 * len).next_power_of_two()] }
    }

    /// Adds a name, and returns whether it is new.
    pub(super) fn insert(&mut self, name: &[u8], position: usize) -> bool {
        let slot = self.slot(name);
        self.slots[slot]
            .replace(NameSlot { ends: ends(name), name: name.into(), position })
            .is_none()
    }

    #[inline(always)]
    pub(super) fn get(&self, name: &[u8]) -> Option<usize> {
        self.slots[self.slot(name)].as_ref().map(|slot| slot.position)
    }

    /// Where the name is, or would be.
    #[inline(always)]
    fn slot(&self, name: &[u8]) -> usize {
        let (ends, mask) = (ends(name), self.slots.len() - 1);
        let middle = name.get(8..name.len().saturating_sub(8)).unwrap_or_default();
        let hash = middle
            .iter()
            .fold(mix(ends[0]) ^ ends[1], |hash, &byte| hash.rotate_left(7) ^ u64::from(byte));
        let mut at = mix(hash) as usize & mask;
        while let Some(slot) = &self.slots[at]
            && !(slot.ends == ends
                && slot.name.len() == name.len()
                && (name.len() <= 16 || *slot.name == *name))
        {
            at = (at + 1) & mask;
        }
        at
    }
}

#[inline]
fn mix(value: u64) -> u64 {
    let product = u128::from(value) * 0x9e37_79b9_7f4a_7c15;
    product as u64 ^ (product >> 64) as u64
}

/// The bytes at both ends. With its length they are the whole of a name of up to 16 bytes.
#[inline]
fn ends(name: &[u8]) -> [u64; 2] {
    if let (Some(&first), Some(&last)) = (name.first_chunk(), name.last_chunk()) {
        return [first, last].map(u64::from_le_bytes);
    }
    if let (Some(&first), Some(&last)) = (name.first_chunk(), name.last_chunk()) {
        return [first, last].map(|bytes| u32::from_le_bytes(bytes).into());
    }
    [name.iter().fold(0, |ends, &byte| ends << 8 | u64::from(byte)), 0]
}

#[test]
fn names_that_differ_in_one_byte_or_in_length_are_told_apart() {
    let zeros = (0..40).map(|len| vec![0; len]);
    let marked = |len| (0..len).map(move |at| Vec::from_iter((0..len).map(|i| u8::from(i == at))));
    let all: Vec<_> = zeros.chain((0..40).flat_map(marked)).collect();
    let mut names = FeatureNames::with_capacity(all.len() / 2);
    for (position, name) in all.iter().enumerate().step_by(2) {
        assert!(names.insert(name, position));
    }
    for (position, name) in all.iter().enumerate() {
        assert_eq!(names.get(name), (position % 2 == 0).then_some(position));
    }
}
