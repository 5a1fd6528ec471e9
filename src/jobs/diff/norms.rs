//! The sums behind the relative L2 error and the cosine, safe from overflow and underflow.

/// A Euclidean norm, held as `scale * sqrt(squares)`, where `scale` is the largest term so far.
#[derive(Clone, Copy, Default)]
struct Norm {
    scale: f64,
    squares: f64,
}

impl Norm {
    /// Adds a term. Returns by what factor the earlier terms shrank, and this one over the scale.
    fn add(&mut self, term: f64) -> (f64, f64) {
        if term == 0.0 {
            return (1.0, 0.0);
        }
        let scale = self.scale.max(term.abs());
        let (shrink, scaled) = (self.scale / scale, term / scale);
        *self = Self { scale, squares: self.squares * shrink * shrink + scaled * scaled };
        (shrink, scaled)
    }
}

/// The norms of `a`, `b` and `a - b`, and the dot product.
#[derive(Clone, Copy, Default)]
pub(super) struct Norms {
    a: Norm,
    b: Norm,
    gap: Norm,
    /// In units of `a.scale * b.scale`.
    dot: f64,
}

impl Norms {
    /// Adds two finite numbers. Their `gap` may have overflowed.
    pub fn add(&mut self, a: f64, b: f64, gap: f64) {
        self.add_vectors(a, b, 1.0);
        if gap.is_finite() {
            self.gap.add(gap);
        } else {
            // Four halves have the same sum of squares.
            (0..4).for_each(|_| _ = self.gap.add(a / 2.0 - b / 2.0));
        }
    }

    /// Adds the plain sums of `a * a`, `b * b`, `a * b` and `(a - b)²` over a few elements.
    pub fn add_products(&mut self, [aa, bb, ab, gaps]: [f64; 4]) {
        let (a, b) = (aa.sqrt(), bb.sqrt());
        self.add_vectors(a, b, if ab == 0.0 { 0.0 } else { ab / a / b });
        self.gap.add(gaps.sqrt());
    }

    /// Adds two vectors, given by their lengths and the cosine between them.
    fn add_vectors(&mut self, a: f64, b: f64, cosine: f64) {
        let ((shrink_a, a), (shrink_b, b)) = (self.a.add(a), self.b.add(b));
        self.dot = self.dot * shrink_a * shrink_b + a * b * cosine;
    }

    /// `|a - b| / |b|`, for vectors that differ.
    pub fn relative_l2(&self) -> f64 {
        self.gap.scale / self.b.scale * (self.gap.squares / self.b.squares).sqrt()
    }

    /// NaN if either vector is zero.
    pub fn cosine(&self) -> f64 {
        (self.dot / (self.a.squares * self.b.squares).sqrt()).clamp(-1.0, 1.0)
    }
}
