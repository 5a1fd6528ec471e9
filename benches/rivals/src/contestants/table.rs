//! No rival reads checkpoints, so this walks the index for them, and they decode its entries.
//!
//! It checks each block's CRC and each name's UTF-8. It keeps nothing, so unlike a real reader it
//! could not go on to find a tensor by name.

use crate::harness::{Heat, Listing, Mode};
use crate::workload::{Model, masked_crc};

pub fn add<'a>(
    model: &'a Model,
    heat: &mut Heat<'a>,
    name: &'static str,
    decode: impl Fn(&str, &[u8], &mut Listing) + 'a,
) {
    heat.add(name, Mode::Open, move |lap| {
        lap.time_listing(|list| {
            let file = super::map(&model.path);
            let footer = &mut &file[file.len() - 48..];
            let (_metaindex, index) = (block(&file, footer), block(&file, footer));
            for_each_entry(index, |_, mut handle| {
                for_each_entry(block(&file, &mut handle), |key, value| {
                    if !key.is_empty() {
                        decode(str::from_utf8(key).unwrap(), value, list);
                    }
                });
            });
            file
        });
    });
}

/// The entries of the block whose handle starts `input`.
fn block<'a>(file: &'a [u8], input: &mut &[u8]) -> &'a [u8] {
    let (offset, size) = (number(input), number(input));
    let word = |at: usize| u32::from_le_bytes(*file[offset + at..].first_chunk().unwrap());
    assert_eq!(masked_crc(&file[offset..=offset + size]), word(size + 1));
    &file[offset..][..size - 4 - 4 * word(size - 4) as usize]
}

fn for_each_entry(mut entries: &[u8], mut visit: impl FnMut(&[u8], &[u8])) {
    let mut key = Vec::new();
    while !entries.is_empty() {
        let [shared, unshared, value_len] = [(); 3].map(|()| number(&mut entries));
        key.truncate(shared);
        key.extend_from_slice(entries.split_off(..unshared).unwrap());
        visit(&key, entries.split_off(..value_len).unwrap());
    }
}

fn number(input: &mut &[u8]) -> usize {
    prost::encoding::decode_varint(input).unwrap() as usize
}
