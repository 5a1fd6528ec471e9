//! Builds npy files and zip archives, sound or not.

use std::io::Write;

use flate2::write::DeflateEncoder;

/// An npy file with this dictionary.
pub fn npy(header: &str, values: &[u8]) -> Vec<u8> {
    [b"\x93NUMPY\x01\0", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), values]
        .concat()
}

/// A zip archive whose directory has not been written.
#[derive(Debug, Default)]
pub struct Zip {
    /// The members, each after its header.
    pub bytes: Vec<u8>,
    /// What the directory will say.
    pub members: Vec<ZipMember>,
}

/// The fields of a member in the directory.
#[derive(Debug, Default)]
#[expect(missing_docs)]
pub struct ZipMember {
    pub name: String,
    pub flags: u16,
    pub method: u16,
    pub crc: u32,
    pub stored_len: u32,
    pub len: u32,
    pub mode: u32,
    pub offset: u32,
}

impl ZipMember {
    /// What its two headers share.
    fn fields(&self) -> Vec<u8> {
        let short = [20, self.flags, self.method, 0, 0x21].map(u16::to_le_bytes);
        let long =
            [self.crc, self.stored_len, self.len, self.name.len() as u32].map(u32::to_le_bytes);
        [short.as_flattened(), long.as_flattened()].concat()
    }
}

impl Zip {
    /// Adds a member.
    pub fn add(mut self, name: &str, contents: &[u8], is_deflated: bool) -> Self {
        let (mut encoder, mut crc) =
            (DeflateEncoder::new(Vec::new(), Default::default()), flate2::Crc::new());
        encoder.write_all(contents).unwrap();
        crc.update(contents);
        let stored = if is_deflated { encoder.finish().unwrap() } else { contents.into() };
        let member = ZipMember {
            name: name.into(),
            method: if is_deflated { 8 } else { 0 },
            crc: crc.sum(),
            stored_len: stored.len() as u32,
            len: contents.len() as u32,
            offset: self.bytes.len() as u32,
            ..ZipMember::default()
        };
        self.bytes.extend([b"PK\x03\x04", &member.fields()[..], name.as_bytes(), &stored].concat());
        self.members.push(member);
        self
    }

    /// The whole archive.
    pub fn finish(self) -> Vec<u8> {
        let record = |member: &ZipMember| {
            let place = [member.mode << 16, member.offset].map(u32::to_le_bytes);
            [
                b"PK\x01\x02\x14\x03",
                &member.fields()[..],
                &[0; 6],
                place.as_flattened(),
                member.name.as_bytes(),
            ]
            .concat()
        };
        let directory: Vec<u8> = self.members.iter().flat_map(record).collect();
        let count = (self.members.len() as u16).to_le_bytes().repeat(2);
        let place = [directory.len() as u32, self.bytes.len() as u32].map(u32::to_le_bytes);
        [&self.bytes[..], &directory, b"PK\x05\x06\0\0\0\0", &count, place.as_flattened(), &[0; 2]]
            .concat()
    }
}
