//! Lays elements out in nested brackets, leaving out the middle of a large array.

use std::io::{self, Write};

/// Which indices of one axis are printed.
#[derive(Clone, Copy)]
struct VisibleIndices {
    len: u64,
    head: u64,
    tail: u64,
}

impl VisibleIndices {
    fn count(self) -> u64 {
        self.head + self.tail
    }
}

pub struct Outline(Vec<VisibleIndices>);

impl Outline {
    /// Above `threshold` elements, an axis shows only its first and last three. The shape must
    /// have elements.
    pub fn new(shape: &[u64], threshold: u64) -> Self {
        let elide = shape.iter().product::<u64>() > threshold;
        // Six of each axis is still too much at a high rank, so then the outer ones show one.
        let mut room = threshold.max(10_000);
        let mut axes: Vec<_> =
            shape.iter().map(|&len| VisibleIndices { len, head: len, tail: 0 }).collect();
        for axis in axes.iter_mut().rev() {
            if elide && axis.len > 6 {
                (axis.head, axis.tail) = (3, 3);
            }
            if axis.count() > room {
                (axis.head, axis.tail) = (1, 0);
            }
            room /= axis.count();
        }
        Self(axes)
    }

    pub fn len(&self) -> u64 {
        self.0.iter().map(|axis| axis.count()).product()
    }

    /// The index of the element that is printed after `number` others.
    pub fn index(&self, mut number: u64) -> Vec<u64> {
        let mut index = vec![0; self.0.len()];
        for (slot, axis) in index.iter_mut().zip(&self.0).rev() {
            let nth = number % axis.count();
            *slot = if nth < axis.head { nth } else { nth + axis.len - axis.count() };
            number /= axis.count();
        }
        index
    }

    /// Prints a cell for each element, in lines of about `width` columns.
    pub fn print(&self, out: &mut impl Write, cells: &[String], width: usize) -> io::Result<()> {
        let rank = self.0.len();
        let Some((last, outer)) = self.0.split_last() else { return writeln!(out, "{}", cells[0]) };
        write!(out, "{}", "[".repeat(rank))?;
        let mut counters = vec![0; outer.len()];
        for row in cells.chunks(last.count() as usize) {
            let mut words: Vec<&str> = row.iter().map(String::as_str).collect();
            if last.count() < last.len {
                words.insert(last.head as usize, "...");
            }
            print_wrapped(out, &words, rank, width.saturating_sub(rank))?;
            write!(out, "]")?;

            // Close each axis that this row ends, and open as many again.
            for (depth, (counter, axis)) in counters.iter_mut().zip(outer).enumerate().rev() {
                let inner = outer.len() - depth;
                let separator = || "\n".repeat(inner) + &" ".repeat(depth + 1);
                *counter += 1;
                if *counter == axis.head && axis.count() < axis.len {
                    write!(out, "{}...", separator())?;
                }
                if *counter < axis.count() {
                    write!(out, "{}{}", separator(), "[".repeat(inner))?;
                    break;
                }
                *counter = 0;
                write!(out, "]")?;
            }
        }
        writeln!(out)
    }
}

fn print_wrapped(
    out: &mut impl Write,
    words: &[&str],
    indent: usize,
    end: usize,
) -> io::Result<()> {
    let (mut line, mut column) = (String::new(), indent);
    for word in words {
        let width = console::measure_text_width(word);
        if column > indent && column + 1 + width > end {
            write!(out, "{}\n{}", line.trim_end(), " ".repeat(indent))?;
            (line, column) = (String::new(), indent);
        } else if column > indent {
            line.push(' ');
            column += 1;
        }
        line.push_str(word);
        column += width;
    }
    out.write_all(line.as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Prints `arange` in this shape, as NumPy does with this threshold and line width.
    fn arange(shape: &[u64], threshold: u64, width: usize) -> String {
        let outline = Outline::new(shape, threshold);
        let position = |index: Vec<u64>| index.iter().zip(shape).fold(0, |sum, (i, n)| sum * n + i);
        let cells: Vec<_> =
            (0..outline.len()).map(|n| format!("{:2}", position(outline.index(n)))).collect();
        let mut out = Vec::new();
        outline.print(&mut out, &cells, width).unwrap();
        String::from_utf8(out).unwrap()
    }

    #[test]
    fn layout_is_numpys() {
        assert_eq!(arange(&[11], 99, 20), "[ 0  1  2  3  4  5\n  6  7  8  9 10]\n");
        let cube = "[[[ 0  1  2]\n  [ 3  4  5]]\n\n [[ 6  7  8]\n  [ 9 10 11]]]\n";
        assert_eq!(arange(&[2, 2, 3], 99, 75), cube);
        assert_eq!(arange(&[1, 20], 5, 75), "[[ 0  1  2 ... 17 18 19]]\n");
        let tall = "[[ 0]\n [ 1]\n [ 2]\n ...\n [17]\n [18]\n [19]]\n";
        assert_eq!(arange(&[20, 1], 5, 75), tall);
    }

    #[test]
    fn a_high_rank_still_prints_little() {
        assert_eq!(Outline::new(&[2; 60], 1000).len(), 8192);
        assert!(arange(&[2; 60], 1000, 75).ends_with("\n ...]\n"));
    }
}
