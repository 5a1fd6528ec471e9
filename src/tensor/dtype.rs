/// How the bits of an element are read.
#[derive(Clone, Copy, PartialEq)]
enum Class {
    Bool,
    Signed,
    Unsigned,
    Float,
    Complex,
    Opaque,
}

macro_rules! dtypes {
    ($($(#[$doc:meta])* $variant:ident = $name:literal, $class:ident, $bits:literal;)*) => {
        named_enum! {
            /// The type of a tensor's elements: all that TensorFlow or ONNX has.
            ///
            /// It displays and parses as the name that NumPy or ml_dtypes uses.
            enum DType { $($(#[$doc])* $variant = $name,)* }
            parses(Unsupported, "dtype")
        }

        impl DType {
            #[inline]
            const fn class(self) -> Class {
                match self { $(Self::$variant => Class::$class,)* }
            }

            /// The bits in one element, or `None` if elements vary in size.
            #[inline]
            pub const fn bits(self) -> Option<u32> {
                match match self { $(Self::$variant => $bits,)* } {
                    0 => None,
                    bits => Some(bits),
                }
            }
        }
    };
}

dtypes! {
    Bool = "bool", Bool, 8;
    I2 = "int2", Signed, 2;
    I4 = "int4", Signed, 4;
    I8 = "int8", Signed, 8;
    I16 = "int16", Signed, 16;
    I32 = "int32", Signed, 32;
    I64 = "int64", Signed, 64;
    U2 = "uint2", Unsigned, 2;
    U4 = "uint4", Unsigned, 4;
    U8 = "uint8", Unsigned, 8;
    U16 = "uint16", Unsigned, 16;
    U32 = "uint32", Unsigned, 32;
    U64 = "uint64", Unsigned, 64;
    /// Read as `i8`; no scale is stored.
    QI8 = "qint8", Signed, 8;
    /// Read as `i16`.
    QI16 = "qint16", Signed, 16;
    /// Read as `i32`.
    QI32 = "qint32", Signed, 32;
    /// Read as `u8`.
    QU8 = "quint8", Unsigned, 8;
    /// Read as `u16`.
    QU16 = "quint16", Unsigned, 16;
    F4E2M1FN = "float4_e2m1fn", Float, 4;
    F6E2M3FN = "float6_e2m3fn", Float, 6;
    F6E3M2FN = "float6_e3m2fn", Float, 6;
    F8E4M3FN = "float8_e4m3fn", Float, 8;
    F8E4M3FNUZ = "float8_e4m3fnuz", Float, 8;
    F8E4M3B11FNUZ = "float8_e4m3b11fnuz", Float, 8;
    F8E5M2 = "float8_e5m2", Float, 8;
    F8E5M2FNUZ = "float8_e5m2fnuz", Float, 8;
    F8E8M0FNU = "float8_e8m0fnu", Float, 8;
    F16 = "float16", Float, 16;
    BF16 = "bfloat16", Float, 16;
    F32 = "float32", Float, 32;
    F64 = "float64", Float, 64;
    /// Two `f32`, read as [`Complex32`](num_complex::Complex32).
    C64 = "complex64", Complex, 64;
    /// Two `f64`, read as [`Complex64`](num_complex::Complex64).
    C128 = "complex128", Complex, 128;
    /// Byte strings, not always UTF-8.
    String = "string", Opaque, 0;
    /// Each element is a serialized `VariantTensorDataProto`.
    Variant = "variant", Opaque, 0;
    /// Each element is a serialized `ResourceHandleProto`.
    Resource = "resource", Opaque, 0;
    /// The type of an entry that cannot be read.
    Unknown = "unknown", Opaque, 0;
}

impl DType {
    /// The bytes of one element in canonical form, or `None` if elements vary in size.
    ///
    /// A type narrower than a byte takes one byte.
    #[inline]
    pub const fn size(self) -> Option<usize> {
        match self.bits() {
            Some(bits) => Some(bits.div_ceil(8) as usize),
            None => None,
        }
    }

    /// Whether this is an integer type, quantized ones included.
    pub const fn is_integer(self) -> bool {
        matches!(self.class(), Class::Signed | Class::Unsigned)
    }

    /// Whether this is an integer type that has negative values.
    pub const fn is_signed_integer(self) -> bool {
        matches!(self.class(), Class::Signed)
    }

    /// Whether this is a real floating-point type.
    pub const fn is_float(self) -> bool {
        matches!(self.class(), Class::Float)
    }

    /// Whether this is a complex type.
    pub const fn is_complex(self) -> bool {
        matches!(self.class(), Class::Complex)
    }

    /// Whether elements convert to `f32` and `f64`: bools, integers and real floats.
    pub const fn is_real(self) -> bool {
        !matches!(self.class(), Class::Complex | Class::Opaque)
    }

    /// The plain integer type of a quantized one; any other type as it is.
    #[inline]
    pub const fn unquantized(self) -> Self {
        match self {
            Self::QI8 => Self::I8,
            Self::QI16 => Self::I16,
            Self::QI32 => Self::I32,
            Self::QU8 => Self::U8,
            Self::QU16 => Self::U16,
            other => other,
        }
    }

    /// The bytes of one stored number, which is half of a complex element. 0 if sizes vary.
    #[inline]
    pub(crate) fn word_size(self) -> usize {
        self.size().unwrap_or(0) >> u32::from(self.is_complex())
    }
}
