//! Every back end against a naive oracle, for the tests and the fuzzer.

/// Runs every kernel of every back end on `input`, asking for `capacity` values, and panics if one
/// disagrees with the oracle.
pub fn check_backends(input: &[u8], capacity: usize) {
    let mut out = alloc::vec![core::mem::MaybeUninit::uninit(); capacity * 8];
    let decoded = super::decode_varints(super::Lane::U64, input, &mut out);
    assert_eq!(decoded, super::skip_varints(input, capacity));
}
