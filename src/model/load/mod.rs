//! Loads many tensors into the caller's buffers, on several threads.

mod pieces;
mod verify;
mod workers;

use std::mem::MaybeUninit;
use std::num::NonZero;
use std::ops::ControlFlow;

use bytemuck::cast_slice_mut;
use half::{bf16, f16};

use self::pieces::TensorPiece;
use super::Selection;
use super::selection::Fill;
use crate::base::error::{Result, error};
use crate::catalog::{Catalog, PartialSum, PartialSums};
use crate::tensor::{Cursor, DType, Element, Float, NewPages, Sink, check_element, check_len};

/// Tensors to load into buffers of yours, all in one call.
///
/// They are read in the order of their files. Small ones that lie together take one read, and large
/// ones are split among the threads. [Checksums](crate::Options::checksums) are checked on the way.
///
/// ```
/// use tensorwire::{DType, Load, Model};
///
/// let model = Model::open("testdata/mlp")?;
/// let floats: Vec<_> = model.entries().filter(|entry| entry.dtype() == DType::F32).collect();
/// // A file can declare any shape, so bound it before you allocate for a stranger's.
/// model.check_work(model.entries(), tensorwire::Pass::Expanded)?;
/// let mut buffers: Vec<_> = floats.iter().map(|entry| vec![0f32; entry.len() as usize]).collect();
///
/// let mut load = Load::new();
/// for (&entry, buffer) in floats.iter().zip(&mut buffers) {
///     load.copy(entry, buffer)?;
/// }
/// load.run()?;
/// # Ok::<(), tensorwire::Error>(())
/// ```
#[derive(Default)]
#[must_use = "nothing is read before `run`"]
pub struct Load<'a> {
    pieces: Vec<TensorPiece<'a>>,
    /// The model of each tensor that has been added.
    catalogs: Vec<&'a Catalog>,
    /// Whether the caller checks the sums, so that a part of a tensor takes only its own bytes.
    pub(super) leaves_sums: bool,
    allows_loss: bool,
    threads: Option<NonZero<usize>>,
    huge_pages: bool,
    /// The new memory that the buffers share, if they are a [`Loader`](super::Loader)'s.
    pub(super) shared_pages: NewPages,
    progress: Option<Box<OnProgress<'a>>>,
}

type OnProgress<'a> = dyn FnMut(u64, u64) -> ControlFlow<()> + Send + 'a;

impl<'a> Load<'a> {
    /// A load with nothing in it yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Uses this many threads at most, the calling one included. 0 is the default: one for each
    /// core, or as the [source](crate::Source::concurrency) prefers.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: NonZero::new(threads), ..self }
    }

    /// Asks Linux for huge pages for each large buffer that is added from now on.
    ///
    /// That speeds up filling memory that has never been touched. The advice stays on that memory
    /// after the load, so it is for buffers that have just been allocated.
    pub fn huge_pages(self, huge_pages: bool) -> Self {
        Self { huge_pages, ..self }
    }

    /// Whether each cast that is added from now on may turn a finite value into infinity.
    pub fn allow_loss(self, allows_loss: bool) -> Self {
        Self { allows_loss, ..self }
    }

    /// Calls `report` every few megabytes, from any thread, with the bytes of the buffers that are
    /// filled and of all of them. If it breaks, the load ends with
    /// [`ErrorKind::Cancelled`](crate::ErrorKind::Cancelled).
    pub fn progress(self, report: impl FnMut(u64, u64) -> ControlFlow<()> + Send + 'a) -> Self {
        Self { progress: Some(Box::new(report)), ..self }
    }

    /// Adds an entry, a weight or a selection, to be read as by [`Entry::copy_to`](crate::Entry::copy_to).
    ///
    /// # Errors
    ///
    /// If `T` is not the dtype, or `out` has another length.
    pub fn copy<T: Element>(
        &mut self,
        from: impl Into<Selection<'a>>,
        out: &'a mut [T],
    ) -> Result<()> {
        let from = from.into();
        check_element(from.dtype(), T::DTYPE).map_err(|e| from.explain(e))?;
        self.add(from, out, 1, |cursor, out| cursor.read(out))
    }

    /// As [`copy`](Self::copy), but converts as [`Entry::convert_to`](crate::Entry::convert_to) does.
    ///
    /// # Errors
    ///
    /// If the dtype is not [real](crate::DType::is_real), or `out` has another length.
    pub fn convert<F: Float>(
        &mut self,
        from: impl Into<Selection<'a>>,
        out: &'a mut [F],
    ) -> Result<()> {
        let from = from.into();
        check_real(&from, F::DTYPE)?;
        self.add(from, out, 1, |cursor, out| cursor.convert(out))
    }

    /// As [`copy`](Self::copy), for the [canonical bytes](crate::Cursor::next_bytes) of any dtype
    /// that has a [size](crate::DType::size).
    ///
    /// # Errors
    ///
    /// If elements have no fixed size, or `out` has another length than all of them.
    pub fn copy_bytes(&mut self, from: impl Into<Selection<'a>>, out: &'a mut [u8]) -> Result<()> {
        self.write(from, None, out)
    }

    /// Adds values whose type is known only at run time. With a `cast` it is as
    /// [`convert`](Self::convert), and otherwise as [`copy_bytes`](Self::copy_bytes).
    ///
    /// # Errors
    ///
    /// As those, or if `cast` is no [`Float`]'s dtype, or `out` is not aligned for it.
    pub fn write(
        &mut self,
        from: impl Into<Selection<'a>>,
        cast: Option<DType>,
        out: &'a mut [u8],
    ) -> Result<()> {
        let from = from.into();
        let size = element_size(&from, cast.unwrap_or(from.dtype()), out.len())?;
        let fill = filler(&from, cast, out)?;
        self.add(from, out, size, fill)
    }

    /// As [`write`](Self::write), whose errors it has, for memory that need not be initialised,
    /// such as a C program's.
    pub fn write_uninit(
        &mut self,
        from: impl Into<Selection<'a>>,
        cast: Option<DType>,
        out: &'a mut [MaybeUninit<u8>],
    ) -> Result<()> {
        /// Each chunk is zeroed just before it is filled, so it is then in the cache.
        const CHUNK: usize = 256 << 10;
        let from = from.into();
        let size = element_size(&from, cast.unwrap_or(from.dtype()), out.len())?;
        let fill = filler(&from, cast, out)?;
        self.add_pieces(from, out, size, move |cursor, out| {
            let chunks = out.chunks_mut(CHUNK).map(|chunk| (chunk.len(), Sink::uninit(chunk)));
            chunks.map(|(len, mut sink)| fill(cursor, sink.claim(len))).sum()
        })
    }

    /// Fills every buffer.
    ///
    /// # Errors
    ///
    /// The first error that any tensor gives, or a cancellation. Any buffer may then be left
    /// unfilled, or hold values whose checksum was not checked.
    pub fn run(self) -> Result<()> {
        let catalogs = self.catalogs.clone();
        self.fill()?.into_iter().try_for_each(|sum| catalogs[sum.array()].check_sums([sum]))
    }

    /// Fills every buffer, and returns the sums of the tensors that were read in parts.
    pub(super) fn fill(self) -> Result<Vec<PartialSum>> {
        let sums = PartialSums::default();
        workers::run(self.pieces, &sums, self.threads, self.progress).map(|()| sums.into_vec())
    }

    fn add<T: Element>(
        &mut self,
        from: Selection<'a>,
        out: &'a mut [T],
        width: usize,
        fill: Fill<T>,
    ) -> Result<()> {
        let pages = if self.huge_pages { NewPages::of(out) } else { self.shared_pages };
        self.add_pieces(from, out, width, move |cursor, out| {
            pages.prepare(out);
            fill(cursor, out)
        })
    }

    /// An element takes `width` items of `out`.
    fn add_pieces<T: Send>(
        &mut self,
        from: Selection<'a>,
        mut out: &'a mut [T],
        width: usize,
        fill: impl Fn(&mut Cursor<'_>, &mut [T]) -> Result<usize> + Copy + Send + 'a,
    ) -> Result<()> {
        check_len(from.len(), out.len() / width).map_err(|e| from.explain(e))?;
        let (checksums, allows_loss) = (from.entry.catalog.checksums, self.allows_loss);
        pieces::split(from, checksums, self, |len| {
            let out = out.split_off_mut(..len as usize * width).unwrap_or_default();
            let bytes = size_of_val(out) as u64;
            (
                Box::new(move |cursor| fill(&mut cursor.allow_loss(allows_loss), out).map(drop)),
                bytes,
            )
        });
        Ok(())
    }
}

fn check_real(from: &Selection<'_>, to: DType) -> Result<()> {
    let misfit = || from.explain(error!(Mismatch, "{} does not convert to {to}", from.dtype()));
    from.dtype().is_real().then_some(()).ok_or_else(misfit)
}

/// What fills the bytes `out` from a cursor.
fn filler<T>(from: &Selection<'_>, cast: Option<DType>, out: &[T]) -> Result<Fill<u8>> {
    let Some(to) = cast else { return Ok(|cursor, out| cursor.read_bytes(out)) };
    check_real(from, to)?;
    let is_aligned = to.size().is_some_and(|size| out.as_ptr().addr().is_multiple_of(size));
    Ok(match to {
        _ if out.is_empty() => |cursor, _| cursor.convert::<f64>(&mut []),
        DType::F16 if is_aligned => |it, out| it.convert::<f16>(cast_slice_mut(out)),
        DType::BF16 if is_aligned => |it, out| it.convert::<bf16>(cast_slice_mut(out)),
        DType::F32 if is_aligned => |it, out| it.convert::<f32>(cast_slice_mut(out)),
        DType::F64 if is_aligned => |it, out| it.convert::<f64>(cast_slice_mut(out)),
        _ => return Err(error!(Mismatch, "{to} is no float, or its buffer is misaligned")),
    })
}

/// The size of `dtype`, if `len` bytes are a whole number of its elements.
fn element_size(from: &Selection<'_>, dtype: DType, len: usize) -> Result<usize> {
    let size = dtype.size().filter(|&size| len.is_multiple_of(size));
    size.ok_or_else(|| from.explain(error!(Mismatch, "{len} bytes are no whole number of {dtype}")))
}

debug_as!(Load<'_>, |it| threads: it.threads);
