//! Reads a tensor or a model in every way there is, and panics if two ways disagree.
//!
//! These checks take any input, however damaged: an error is an answer too, if all ways give one.

use tensorwire::half::{bf16, f16};
use tensorwire::num_complex::{Complex32, Complex64};
use tensorwire::{
    Cursor, DType, Element, Entry, Error, Float, Model, Pass, Result, Statistics, Storage, Tensor,
};

/// The most canonical bytes that are read from one tensor: enough to cross a decoder's chunk.
const MOST_BYTES: usize = 80 << 10;

/// Checks every entry, and the calls that describe the whole.
pub fn model(model: &Model) {
    assert_eq!(model.entries().len(), model.len());
    _ = model.check_work(model.entries(), Pass::Expanded).inspect_err(error);
    model.entries().for_each(|each| entry(model, each));
    crate::graph::check(model);
    _ = model.missing().inspect_err(error);
}

fn entry(model: &Model, entry: Entry<'_>) {
    _ = (entry.scope(), entry.human_name(), entry.is_optimizer_state());
    match model.entry(entry.name()) {
        Ok(found) => assert_eq!(found.name(), entry.name()),
        Err(e) => assert_eq!(e.kind(), tensorwire::ErrorKind::Ambiguous),
    }
    let (layout, verified) = (entry.layout(), entry.verify());
    let statistics = entry.statistics().inspect_err(error);
    assert_eq!(verified.as_ref().ok().copied(), statistics.as_ref().ok().map(|s| s.non_finite()));
    match entry.tensor().and_then(|loaded| tensor(&loaded).map(|()| loaded)) {
        Ok(loaded) => {
            assert_eq!((loaded.dtype(), loaded.shape()), (entry.dtype(), entry.shape()));
            let layout = layout.unwrap();
            let unpacked = [Storage::Compressed, Storage::ColumnMajor, Storage::Padded];
            assert!(layout.storage() == loaded.storage() || unpacked.contains(&layout.storage()));
            match statistics {
                Ok(found) => assert_eq!(exact(&found), exact(&loaded.statistics().unwrap())),
                // The sum may be that of a whole file in a zip archive.
                Err(e) if e.kind() == tensorwire::ErrorKind::Checksum => {}
                Err(e) => assert!(layout.has_checksum(), "only verify says: {e}"),
            }
        }
        Err(e) => {
            error(&e);
            let has_gaps = layout.is_ok_and(|layout| layout.coverage().is_some());
            assert!(verified.is_err() || has_gaps, "verify misses: {e}");
        }
    }
}

/// Checks that an error can go to a terminal as one line.
pub fn error(error: &Error) {
    let text = error.to_string();
    assert!(!text.is_empty() && !text.contains(char::is_control), "{text:?}");
}

/// Checks a tensor, and returns the error that every way of reading it gives, if any.
pub fn tensor(tensor: &Tensor<'_>) -> Result<()> {
    let statistics = tensor.statistics();
    let Some(canonical) = canonical_bytes(tensor).transpose() else {
        // Too large to expand, but its end can be reached.
        let mut cursor = tensor.cursor()?;
        let last = cursor.skip(tensor.len() - 1).and_then(|()| rest(cursor));
        assert!(last.is_ok() || statistics.is_err());
        return statistics.map(drop);
    };
    assert_eq!(canonical.is_ok(), statistics.is_ok(), "{canonical:?} but {statistics:?}");
    check_elements(tensor, canonical.as_deref().ok());
    let (canonical, statistics) = (canonical?, statistics?);
    match tensor.dtype().size() {
        Some(size) => check_bytes(tensor, &canonical, size),
        None => check_strings(tensor, &canonical),
    }
    if tensor.dtype().is_real() {
        check_statistics(&statistics, &converted(tensor));
    }
    Ok(())
}

/// All canonical bytes of a tensor, unless there are very many.
pub fn canonical_bytes(tensor: &Tensor<'_>) -> Result<Option<Vec<u8>>> {
    let least = tensor.len().saturating_mul(tensor.dtype().size().unwrap_or(8) as u64);
    if least > MOST_BYTES as u64 { Ok(None) } else { rest(tensor.cursor()?) }
}

fn rest(mut cursor: Cursor<'_>) -> Result<Option<Vec<u8>>> {
    let mut bytes = Vec::new();
    while let Some(chunk) = cursor.next_bytes()? {
        bytes.extend_from_slice(chunk);
        if bytes.len() > MOST_BYTES {
            return Ok(None);
        }
    }
    assert_eq!(cursor.remaining(), 0);
    Ok(Some(bytes))
}

/// Cuts `len` elements into ever longer stretches. Every other one is to be skipped.
fn stretches(len: usize) -> impl Iterator<Item = (usize, usize, bool)> {
    let cuts = std::iter::successors(Some(0), move |cut| Some(cut * 3 + 1 + len % 3));
    let pairs = cuts.clone().zip(cuts.skip(1)).take_while(move |&(start, _)| start < len);
    pairs
        .enumerate()
        .map(move |(i, (start, end))| (start, end.min(len), (i + len).is_multiple_of(2)))
}

fn check_bytes(tensor: &Tensor<'_>, canonical: &[u8], size: usize) {
    assert_eq!(canonical.len() as u64, tensor.len() * size as u64);
    assert_eq!(tensor.raw().is_some(), tensor.storage() == Storage::Contiguous);
    let mut cursor = tensor.cursor().unwrap();
    for (start, end, skip) in stretches(canonical.len() / size) {
        if skip {
            cursor.skip((end - start) as u64).unwrap();
        } else {
            let mut read = vec![0xa5; (end - start) * size];
            assert_eq!(cursor.read_bytes(&mut read).unwrap(), read.len());
            assert_eq!(read, canonical[start * size..end * size]);
        }
    }
    assert!(cursor.skip(1).is_err());
}

fn check_strings(tensor: &Tensor<'_>, canonical: &[u8]) {
    let strings: Vec<_> = tensor.strings().unwrap().collect();
    assert_eq!(strings.len() as u64, tensor.len());
    assert_eq!(canonical_strings(&strings), canonical);
    let mut skipping = tensor.strings().unwrap();
    for (start, end, _) in stretches(strings.len()) {
        assert_eq!(skipping.nth(end - start - 1), Some(strings[end - 1]));
    }
}

/// Each string's length as a `u64`, then its bytes.
pub fn canonical_strings(strings: &[impl AsRef<[u8]>]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for string in strings.iter().map(AsRef::as_ref) {
        bytes.extend_from_slice(&(string.len() as u64).to_le_bytes());
        bytes.extend_from_slice(string);
    }
    bytes
}

/// `canonical` is `None` for damaged values.
fn check_elements(tensor: &Tensor<'_>, canonical: Option<&[u8]>) {
    macro_rules! dispatch {
        ($($type:ty),*) => {$(
            if tensor.dtype().unquantized() == <$type>::DTYPE {
                check_as::<$type>(tensor, canonical);
            }
        )*};
    }
    dispatch!(bool, i8, i16, i32, i64, u8, u16, u32, u64);
    dispatch!(f16, bf16, f32, f64, Complex32, Complex64);
}

fn check_as<T: Element>(tensor: &Tensor<'_>, canonical: Option<&[u8]>) {
    let mut out = vec![T::default(); tensor.len() as usize];
    let copied = tensor.copy_to(&mut out).map(|()| little_endian(&out));
    assert_eq!(copied.ok().as_deref(), canonical);
    assert_eq!(
        tensor.values::<T>().map(|values| little_endian(&values)).ok().as_deref(),
        canonical
    );
    let viewed = tensor.view::<T>().map(|view| little_endian(&view.iter().collect::<Vec<T>>()));
    let contiguous = tensor.storage() == Storage::Contiguous;
    assert_eq!(viewed.ok().as_deref(), canonical.filter(|_| contiguous));
}

fn little_endian<T: Element>(values: &[T]) -> Vec<u8> {
    let mut bytes = bytemuck::cast_slice(values).to_vec();
    if cfg!(target_endian = "big") {
        let word = size_of::<T>() / if T::DTYPE.is_complex() { 2 } else { 1 };
        bytes.chunks_mut(word).for_each(<[u8]>::reverse);
    }
    bytes
}

/// The values as `f64`, once they agree with those as `f32`.
fn converted(tensor: &Tensor<'_>) -> Vec<f64> {
    let len = tensor.len() as usize;
    let (mut narrow, mut wide) = (vec![0f32; len], vec![0f64; len]);
    tensor.convert_to(&mut wide).unwrap();
    convert_with_loss(tensor, &mut narrow, &wide);
    // Going through `f64` would round a 64-bit integer twice.
    if !matches!(tensor.dtype(), DType::I64 | DType::U64) {
        for (&narrow, &wide) in narrow.iter().zip(&wide) {
            assert!(
                narrow == wide as f32 || wide.abs() == f64::MAX || narrow.is_nan() && wide.is_nan(),
                "{narrow} {wide}"
            );
        }
    }
    check_rounded(tensor, &narrow, &wide, f16::from_f32_const);
    check_rounded(tensor, &narrow, &wide, bf16::from_f32_const);
    wide
}

/// Converts, and checks that the default refuses exactly if a finite value becomes infinite.
fn convert_with_loss<F: Float + Into<f32>>(tensor: &Tensor<'_>, out: &mut [F], exact: &[f64]) {
    let is_refused = tensor.convert_to(out).is_err();
    tensor.cursor().unwrap().allow_loss(true).convert(out).unwrap();
    let overflows = |(&out, exact): (&F, &f64)| out.into().is_infinite() && exact.is_finite();
    assert_eq!(is_refused, out.iter().zip(exact).any(overflows));
}

/// Holds the conversion to `H` to that of `singles`, the values as `f32`.
fn check_rounded<H: Float + Into<f32>>(
    tensor: &Tensor<'_>,
    singles: &[f32],
    exact: &[f64],
    round: fn(f32) -> H,
) {
    let mut halves = vec![H::default(); singles.len()];
    convert_with_loss(tensor, &mut halves, exact);
    let is_exact = tensor.dtype().size() < Some(4) || tensor.dtype() == DType::F32;
    for (&single, half) in singles.iter().zip(halves) {
        // A mask is held to its own rule in the tests of half floats.
        if [f32::MAX, bf16::MAX.into()].contains(&single.abs()) {
            continue;
        }
        // Otherwise the value lies between the neighbours of `single`.
        let bounds = if is_exact { [single; 2] } else { [single.next_down(), single.next_up()] };
        let ([least, most], half) = (bounds.map(|bound| round(bound).into()), half.into());
        assert!(
            (least..=most).contains(&half) || single.is_nan() && half.is_nan(),
            "{single} {half}"
        );
    }
}

/// The statistics that do not depend on the order of summation.
fn exact(statistics: &Statistics) -> (Option<f64>, Option<f64>, [u64; 3]) {
    let non_finite = statistics.non_finite();
    let counts = [statistics.zeros(), non_finite.nan(), non_finite.infinite()];
    (statistics.min(), statistics.max(), counts)
}

fn check_statistics(statistics: &Statistics, values: &[f64]) {
    let count = |test: fn(f64) -> bool| values.iter().filter(|&&value| test(value)).count() as u64;
    let counts = [count(|value| value == 0.0), count(f64::is_nan), count(f64::is_infinite)];
    let finite: Vec<f64> = values.iter().copied().filter(|value| value.is_finite()).collect();
    let [min, max] = [f64::min, f64::max].map(|pick| finite.iter().copied().reduce(pick));
    assert_eq!(exact(statistics), (min, max, counts));

    let scale = min.zip(max).map_or(0.0, |(min, max)| max.max(-min));
    // Outside this range the plain sums below would overflow or vanish.
    if (1e-100..1e100).contains(&scale) {
        let len = finite.len() as f64;
        let mean = finite.iter().sum::<f64>() / len;
        let variance = finite.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / len;
        let errors =
            [statistics.mean().unwrap() - mean, statistics.std_dev().unwrap() - variance.sqrt()];
        assert!(errors.iter().all(|error| error.abs() <= scale * 1e-6), "{errors:?} of {scale}");
    }
}
