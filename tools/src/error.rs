/// A result whose error is, by default, this crate's.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call could not answer.
///
/// A message may hold text from a file: see [`Safe`](crate::text::Safe).
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A model, or a tensor in it, cannot be read.
    #[error(transparent)]
    Library(#[from] tensorwire::Error),

    /// The model has tensors, and the filters leave none.
    #[error(
        "the filters leave none of {}; a pattern must match a whole name: '*bias*'",
        crate::text::Plural(*tensors, "tensor")
    )]
    NothingSelected {
        /// How many there are without the filters.
        tensors: u64,
    },
}
