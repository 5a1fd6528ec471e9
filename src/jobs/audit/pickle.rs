//! Tells a Python pickle by its opcodes, since protocols 0 and 1 have no signature.

const PROTOCOL: u8 = 0x80;

/// Whether `head`, the start of a file of `size` bytes, is that of a pickle.
///
/// Text spells a few opcodes by chance, so it takes a whole pickle, one that calls what it has
/// imported, or one that numbers its objects as Python does and goes on beyond `head`.
pub(super) fn is_pickle(head: &[u8], size: u64) -> bool {
    let (mut has_import, mut has_arguments, mut numbered) = (false, false, 0);
    // These three need something on the stack, and start most decimal numbers.
    if let [b'.' | b'0'..=b'2', ..] = head {
        return false;
    }
    let mut rest = head;
    while let Some(&opcode) = rest.split_off_first() {
        match opcode {
            b'.' => return head[0] == PROTOCOL || (head.len() - rest.len()) as u64 == size,
            b'i' if has_arguments => return true,
            b'R' | b'o' | 0x81 | 0x92 if has_import && has_arguments => return true,
            b'c' | 0x93 => has_import = true,
            b'(' | b')' | b']' | 0x85..=0x87 => has_arguments = true,
            b'p' | b'q' | 0x94 => numbered += 1,
            _ => {}
        }
        let Some(len) = argument_len(opcode, rest) else { return false };
        rest = rest.get(len..).unwrap_or_default();
    }
    numbered > 1 && size > head.len() as u64
}

/// The bytes at the start of `rest` that belong to `opcode`, if that is one.
fn argument_len(opcode: u8, rest: &[u8]) -> Option<usize> {
    let lines =
        |n: usize| memchr::memchr_iter(b'\n', rest).nth(n - 1).map_or(rest.len(), |at| at + 1);
    let counted = |width: usize| {
        let len = rest.iter().take(width).rfold(0, |len, &byte| len << 8 | u64::from(byte));
        usize::try_from(len).unwrap_or(usize::MAX).saturating_add(width)
    };
    Some(match opcode {
        b'F' | b'I' | b'L' | b'P' | b'S' | b'V' | b'g' | b'p' => lines(1),
        b'c' | b'i' => lines(2),
        b'C' | b'U' | 0x8a | 0x8c => counted(1),
        b'B' | b'T' | b'X' | 0x8b => counted(4),
        0x8d | 0x8e | 0x96 => counted(8),
        b'K' | b'h' | b'q' | PROTOCOL | 0x82 => 1,
        b'M' | 0x83 => 2,
        b'J' | b'j' | b'r' | 0x84 => 4,
        b'G' | 0x95 => 8,
        0x81..=0x98 => 0,
        _ if b"()012NQR]abdelostu}".contains(&opcode) => 0,
        _ => return None,
    })
}
