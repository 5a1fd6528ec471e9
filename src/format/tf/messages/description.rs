use alloc::borrow::Cow;

use super::{DataType, TensorShapeProto};
use crate::format::message::message;

message! {
    /// A tensor that existed at run time, as profiles and memory logs record it. It has no values.
    proto3 "tensorflow.TensorDescription" struct TensorDescription<'a> {
        /// The type of the elements.
        1 => dtype: DataType,
        /// The shape.
        2 => shape: Option<TensorShapeProto<'a>>,
        /// The memory that held it.
        4 => allocation_description: Option<AllocationDescription<'a>>,
    }
}

message! {
    /// The memory behind a [`TensorDescription`].
    proto3 "tensorflow.AllocationDescription" struct AllocationDescription<'a> {
        /// The bytes asked for.
        1 => requested_bytes: i64,
        /// The bytes given, if the allocator tells.
        2 => allocated_bytes: i64,
        /// The allocator, such as `GPU_0_bfc`.
        3 => allocator_name: Cow<'a, str>,
        /// The allocator's number for this buffer, if it has one.
        4 => allocation_id: i64,
        /// Whether only this tensor referred to the buffer.
        5 => has_single_reference: bool,
        /// The address of the buffer.
        6 => ptr: u64,
    }
}
