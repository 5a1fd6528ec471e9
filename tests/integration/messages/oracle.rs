//! The messages as prost reads and writes them.

use std::collections::BTreeMap;

use prost::{Message, Oneof};

#[derive(Clone, PartialEq, Message)]
pub struct TfTensor {
    #[prost(int32, tag = "1")]
    pub dtype: i32,
    #[prost(message, optional, tag = "2")]
    pub shape: Option<TfShape>,
    #[prost(int32, tag = "3")]
    pub version: i32,
    #[prost(bytes, tag = "4")]
    pub content: Vec<u8>,
    #[prost(float, repeated, tag = "5")]
    pub floats: Vec<f32>,
    #[prost(double, repeated, tag = "6")]
    pub doubles: Vec<f64>,
    #[prost(int32, repeated, tag = "7")]
    pub ints: Vec<i32>,
    #[prost(bytes, repeated, tag = "8")]
    pub strings: Vec<Vec<u8>>,
    #[prost(float, repeated, tag = "9")]
    pub scomplex: Vec<f32>,
    #[prost(int64, repeated, tag = "10")]
    pub int64s: Vec<i64>,
    #[prost(bool, repeated, tag = "11")]
    pub bools: Vec<bool>,
    #[prost(double, repeated, tag = "12")]
    pub dcomplex: Vec<f64>,
    #[prost(int32, repeated, tag = "13")]
    pub halves: Vec<i32>,
    #[prost(message, repeated, tag = "14")]
    pub resources: Vec<Resource>,
    #[prost(message, repeated, tag = "15")]
    pub variants: Vec<Variant>,
    #[prost(uint32, repeated, tag = "16")]
    pub uint32s: Vec<u32>,
    #[prost(uint64, repeated, tag = "17")]
    pub uint64s: Vec<u64>,
    #[prost(bytes, tag = "18")]
    pub float8s: Vec<u8>,
}

#[derive(Clone, PartialEq, Message)]
pub struct TfShape {
    #[prost(message, repeated, tag = "2")]
    pub dims: Vec<TfDim>,
    #[prost(bool, tag = "3")]
    pub unknown_rank: bool,
}

#[derive(Clone, PartialEq, Message)]
pub struct TfDim {
    #[prost(int64, tag = "1")]
    pub size: i64,
    #[prost(string, tag = "2")]
    pub name: String,
}

#[derive(Clone, PartialEq, Message)]
pub struct Resource {
    #[prost(string, tag = "1")]
    pub device: String,
    #[prost(string, tag = "2")]
    pub container: String,
    #[prost(string, tag = "3")]
    pub name: String,
    #[prost(uint64, tag = "4")]
    pub hash: u64,
    #[prost(string, tag = "5")]
    pub type_name: String,
    #[prost(message, repeated, tag = "6")]
    pub held: Vec<DtypeAndShape>,
}

#[derive(Clone, PartialEq, Message)]
pub struct DtypeAndShape {
    #[prost(int32, tag = "1")]
    pub dtype: i32,
    #[prost(message, optional, tag = "2")]
    pub shape: Option<TfShape>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Variant {
    #[prost(string, tag = "1")]
    pub type_name: String,
    #[prost(bytes, tag = "2")]
    pub metadata: Vec<u8>,
    #[prost(message, repeated, tag = "3")]
    pub tensors: Vec<TfTensor>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Description {
    #[prost(int32, tag = "1")]
    pub dtype: i32,
    #[prost(message, optional, tag = "2")]
    pub shape: Option<TfShape>,
    #[prost(message, optional, tag = "4")]
    pub allocation: Option<Allocation>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Allocation {
    #[prost(int64, tag = "1")]
    pub requested: i64,
    #[prost(int64, tag = "2")]
    pub allocated: i64,
    #[prost(string, tag = "3")]
    pub allocator: String,
    #[prost(int64, tag = "4")]
    pub id: i64,
    #[prost(bool, tag = "5")]
    pub single: bool,
    #[prost(uint64, tag = "6")]
    pub ptr: u64,
}

#[derive(Clone, PartialEq, Message)]
pub struct Signature {
    #[prost(btree_map = "string, message", tag = "1")]
    pub inputs: BTreeMap<String, Info>,
    #[prost(btree_map = "string, message", tag = "2")]
    pub outputs: BTreeMap<String, Info>,
    #[prost(string, tag = "3")]
    pub method: String,
    #[prost(btree_map = "string, message", tag = "4")]
    pub defaults: BTreeMap<String, TfTensor>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Info {
    #[prost(oneof = "Encoding", tags = "1, 4, 5")]
    pub encoding: Option<Encoding>,
    #[prost(int32, tag = "2")]
    pub dtype: i32,
    #[prost(message, optional, tag = "3")]
    pub shape: Option<TfShape>,
}

#[derive(Clone, PartialEq, Oneof)]
pub enum Encoding {
    #[prost(string, tag = "1")]
    Name(String),
    #[prost(message, tag = "4")]
    Coo(Coo),
    #[prost(message, tag = "5")]
    Composite(Composite),
}

#[derive(Clone, PartialEq, Message)]
pub struct Coo {
    #[prost(string, tag = "1")]
    pub values: String,
    #[prost(string, tag = "2")]
    pub indices: String,
    #[prost(string, tag = "3")]
    pub dense_shape: String,
}

#[derive(Clone, PartialEq, Message)]
pub struct Composite {
    #[prost(message, optional, tag = "1")]
    pub spec: Option<TypeSpec>,
    #[prost(message, repeated, tag = "2")]
    pub components: Vec<Info>,
}

#[derive(Clone, PartialEq, Message)]
pub struct TypeSpec {
    #[prost(int32, tag = "1")]
    pub class: i32,
    #[prost(string, tag = "3")]
    pub class_name: String,
    #[prost(int32, tag = "4")]
    pub count: i32,
}

#[derive(Clone, PartialEq, Message)]
pub struct Request {
    #[prost(message, optional, tag = "1")]
    pub spec: Option<Spec>,
    #[prost(btree_map = "string, message", tag = "2")]
    pub inputs: BTreeMap<String, TfTensor>,
    #[prost(string, repeated, tag = "3")]
    pub filter: Vec<String>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Spec {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(oneof = "Choice", tags = "2, 4")]
    pub choice: Option<Choice>,
    #[prost(string, tag = "3")]
    pub signature: String,
}

#[derive(Clone, PartialEq, Oneof)]
pub enum Choice {
    #[prost(message, tag = "2")]
    Version(Wrapper),
    #[prost(string, tag = "4")]
    Label(String),
}

#[derive(Clone, PartialEq, Message)]
pub struct Wrapper {
    #[prost(int64, tag = "1")]
    pub value: i64,
}

#[derive(Clone, PartialEq, Message)]
pub struct OnnxTensor {
    #[prost(int64, repeated, tag = "1")]
    pub dims: Vec<i64>,
    #[prost(int32, optional, tag = "2")]
    pub data_type: Option<i32>,
    #[prost(float, repeated, tag = "4")]
    pub floats: Vec<f32>,
    #[prost(int32, repeated, tag = "5")]
    pub int32s: Vec<i32>,
    #[prost(bytes, repeated, tag = "6")]
    pub strings: Vec<Vec<u8>>,
    #[prost(int64, repeated, tag = "7")]
    pub int64s: Vec<i64>,
    #[prost(string, optional, tag = "8")]
    pub name: Option<String>,
    #[prost(bytes, optional, tag = "9")]
    pub raw: Option<Vec<u8>>,
    #[prost(double, repeated, tag = "10")]
    pub doubles: Vec<f64>,
    #[prost(uint64, repeated, tag = "11")]
    pub uint64s: Vec<u64>,
    #[prost(string, optional, tag = "12")]
    pub doc: Option<String>,
    #[prost(message, repeated, tag = "13")]
    pub external: Vec<Pair>,
    #[prost(message, repeated, tag = "16")]
    pub metadata: Vec<Pair>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Pair {
    #[prost(string, optional, tag = "1")]
    pub key: Option<String>,
    #[prost(string, optional, tag = "2")]
    pub value: Option<String>,
}

#[derive(Clone, PartialEq, Message)]
pub struct ValueInfo {
    #[prost(string, optional, tag = "1")]
    pub name: Option<String>,
    #[prost(message, optional, tag = "2")]
    pub kind: Option<Type>,
    #[prost(string, optional, tag = "3")]
    pub doc: Option<String>,
    #[prost(message, repeated, tag = "4")]
    pub metadata: Vec<Pair>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Type {
    #[prost(oneof = "TypeValue", tags = "1, 4, 7, 8, 9")]
    pub value: Option<TypeValue>,
    #[prost(string, optional, tag = "6")]
    pub denotation: Option<String>,
}

#[derive(Clone, PartialEq, Oneof)]
pub enum TypeValue {
    #[prost(message, tag = "1")]
    Dense(TensorType),
    #[prost(message, tag = "4")]
    Sequence(Holder),
    #[prost(message, tag = "7")]
    Opaque(Pair),
    #[prost(message, tag = "8")]
    Sparse(TensorType),
    #[prost(message, tag = "9")]
    Optional(Holder),
}

#[derive(Clone, PartialEq, Message)]
pub struct Holder {
    #[prost(message, optional, boxed, tag = "1")]
    pub inner: Option<Box<Type>>,
}

#[derive(Clone, PartialEq, Message)]
pub struct TensorType {
    #[prost(int32, optional, tag = "1")]
    pub elem_type: Option<i32>,
    #[prost(message, optional, tag = "2")]
    pub shape: Option<OnnxShape>,
}

#[derive(Clone, PartialEq, Message)]
pub struct OnnxShape {
    #[prost(message, repeated, tag = "1")]
    pub dims: Vec<OnnxDim>,
}

#[derive(Clone, PartialEq, Message)]
pub struct OnnxDim {
    #[prost(oneof = "Size", tags = "1, 2")]
    pub size: Option<Size>,
    #[prost(string, optional, tag = "3")]
    pub denotation: Option<String>,
}

#[derive(Clone, PartialEq, Oneof)]
pub enum Size {
    #[prost(int64, tag = "1")]
    Value(i64),
    #[prost(string, tag = "2")]
    Param(String),
}
