use super::Model;
use crate::catalog::{Catalog, Entry};
use crate::tensor::{DType, element_count};
use crate::weights::{Description, Granularity, Scheme, WeightNote};

/// One parameter of a [`Model`] as training had it, not yet read. See [`Model::weights`].
///
/// Reading it dequantizes and transposes on the way, in bounded memory. To take it as it is stored,
/// with no copy, read its [`entry`](Self::entry) and apply the [`permutation`](Self::permutation).
/// That works for any weight that is neither quantized nor [joined](Self::is_joined):
///
/// ```
/// let model = tensorwire::Model::read("testdata/weights/script.onnx")?;
/// let weight = model.weight("head.weight")?;
/// let stored = weight.entry().tensor()?.view::<f32>()?;
/// assert_eq!(weight.permutation(), Some(&[1, 0][..]));
///
/// let mut first_row = vec![0f32; weight.shape()[1] as usize];
/// weight.narrow(0, 0..1)?.copy_to(&mut first_row)?;
/// assert_eq!(stored.get(weight.shape()[0] as usize), Some(first_row[1]));
/// # Ok::<(), tensorwire::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct Weight<'m> {
    catalog: &'m Catalog,
    position: usize,
    pub(super) description: &'m Description,
}

impl<'m> Weight<'m> {
    pub(super) fn new(model: &'m Model, descriptions: &'m [Description], position: usize) -> Self {
        Self { catalog: &model.catalog, position, description: &descriptions[position] }
    }

    /// The position among [`Model::weights`].
    pub fn position(&self) -> usize {
        self.position
    }

    /// The name, which no other weight has.
    ///
    /// It is text from the file: escape it before it reaches a terminal or a path.
    pub fn name(&self) -> &'m str {
        &self.description.name
    }

    /// Whether the name was worked out from the graph, and not stored with these values.
    pub fn is_name_inferred(&self) -> bool {
        self.description.is_name_inferred
    }

    /// The class in `torch.nn`, such as `Linear`, that the weight's module was taken for. It is
    /// given if the file only suggests the name: a layer of another class can leave the same graph.
    pub fn assumed_layer(&self) -> Option<&'static str> {
        self.description.assumed_layer
    }

    /// The type of the elements. A quantized weight has the float type that the graph makes of it.
    pub fn dtype(&self) -> DType {
        self.description.scheme.map_or(self.entry().dtype(), |scheme| scheme.dtype)
    }

    /// The size of each dimension.
    pub fn shape(&self) -> &'m [u64] {
        self.description.shape()
    }

    /// As [`Entry::len`].
    pub fn len(&self) -> u64 {
        element_count(self.shape())
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Why it may not be what training had.
    pub fn note(&self) -> Option<WeightNote> {
        self.description.note
    }

    /// The entry that stores the values, packed if they are quantized. Tied weights can share one.
    pub fn entry(&self) -> Entry<'m> {
        Entry::new(self.catalog, self.description.entry)
    }

    /// All that it is made of: its [`entry`](Self::entry), then any scales and zero points, and the
    /// same for each other entry that it is [joined](Self::is_joined) from.
    pub fn entries(&self) -> impl Iterator<Item = Entry<'m>> + Clone + use<'m> {
        let catalog = self.catalog;
        self.description.entries().map(move |entry| Entry::new(catalog, entry))
    }

    /// Whether it is put together from runs of rows, as the gates of an LSTM are. No permutation of
    /// its [`entry`](Self::entry) gives it then, so it has to be read.
    pub fn is_joined(&self) -> bool {
        self.description.joined.is_some()
    }

    /// The shape in which the stored values lie. It is the entry's, unless they are packed into
    /// bytes or the exporter reshaped them.
    pub fn stored_shape(&self) -> &'m [u64] {
        self.description.arrangement.stored()
    }

    /// For each axis, the one of [`stored_shape`](Self::stored_shape) that it comes from, as
    /// `numpy.transpose` takes them. `None` if they are in order.
    pub fn permutation(&self) -> Option<&'m [usize]> {
        let arrangement = &self.description.arrangement;
        arrangement.is_permuted().then(|| arrangement.permutation())
    }

    /// How the values are quantized, if they are and the scheme is understood.
    pub fn quantization(&self) -> Option<Quantization<'m>> {
        Some(Quantization { values: self.entry(), scheme: self.description.scheme.as_ref()? })
    }

    /// Whether it has just the elements of its [`entry`](Self::entry), in their order.
    pub fn is_as_stored(&self) -> bool {
        self.description.scheme.is_none() && self.permutation().is_none() && !self.is_joined()
    }

    /// One of the tensors that it is joined from.
    pub(super) fn source(self, description: &'m Description) -> Self {
        Self { description, ..self }
    }
}

debug_as!(Weight<'_>, |it| name: it.name(), dtype: it.dtype(), shape: it.shape());

/// How a [`Weight`] is quantized: each element is `(value - zero point) * scale`.
#[derive(Clone, Copy, Debug)]
pub struct Quantization<'m> {
    values: Entry<'m>,
    pub(super) scheme: &'m Scheme,
}

impl<'m> Quantization<'m> {
    /// The bits of one value.
    pub fn bits(&self) -> u32 {
        self.scheme.fields.map(|fields| fields.bits).or(self.values.dtype().bits()).unwrap_or(0)
    }

    /// The axis of [`Weight::stored_shape`] along which the scale changes. `None` if there is one
    /// scale for all.
    pub fn axis(&self) -> Option<usize> {
        self.scheme.granularity.axis()
    }

    /// How many neighbours along the axis share a scale. `None` if there are no blocks: then all
    /// values with one index on the axis do.
    pub fn block_size(&self) -> Option<u64> {
        match self.scheme.granularity {
            Granularity::Blocks { size, .. } => Some(size),
            Granularity::Tensor | Granularity::Axis(_) => None,
        }
    }

    /// The scales. For the bias of a `QLinearConv` or a `QGemm` they are those of its kernel, and
    /// [`input_scale`](Self::input_scale) multiplies them.
    pub fn scales(&self) -> Entry<'m> {
        self.entry(self.scheme.scales)
    }

    /// The one number that multiplies all scales, if any does.
    pub fn input_scale(&self) -> Option<Entry<'m>> {
        self.scheme.factor.map(|position| self.entry(position))
    }

    /// The zero points. Without any they are 0, or `2^(bits - 1)` for the bytes of onnxruntime's
    /// `MatMulNBits` and `GatherBlockQuantized`.
    pub fn zero_points(&self) -> Option<Entry<'m>> {
        self.scheme.zero_point_entry().map(|position| self.entry(position))
    }

    fn entry(&self, position: usize) -> Entry<'m> {
        Entry::new(self.values.catalog, position)
    }
}
