//! Interleaved best-of-N timing, and checks of every output.

use std::{fs, hint::black_box, time::Instant};

use crate::workload::{Info, Workload};

/// Adds to the heat one entry for each way a library can do the workload.
pub type Contestant = for<'a> fn(&'a Workload, &mut Heat<'a>);

/// Where the result lives. Entries are compared within one mode.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Mode {
    /// Borrowed from the input.
    View,
    /// Every value visited once.
    Iterate,
    /// Newly allocated; page faults count.
    Fresh,
    /// Written into memory kept from the previous round.
    Reused,
    /// A file opened and its tensors listed.
    Open,
}

/// What one entry achieved.
pub struct Score {
    pub name: &'static str,
    pub mode: Mode,
    pub best_ns: f64,
    /// Growth of the resident set, mapped files included. Linux only.
    pub peak_kib: u64,
}

struct Entry<'a> {
    run: Box<dyn FnMut(&mut Lap) + 'a>,
    score: Score,
}

/// The entries for one workload.
#[derive(Default)]
pub struct Heat<'a>(Vec<Entry<'a>>);

impl<'a> Heat<'a> {
    /// `run` must call [`Lap::time`] and one of the checks, or [`Lap::time_listing`].
    pub fn add(&mut self, name: &'static str, mode: Mode, run: impl FnMut(&mut Lap) + 'a) {
        let score = Score { name, mode, best_ns: f64::INFINITY, peak_kib: 0 };
        self.0.push(Entry { run: Box::new(run), score });
    }

    /// Runs one checked warm-up and at least `rounds` timed rounds, in which the entries take turns.
    pub fn race(mut self, work: &Workload, rounds: usize) -> Vec<Score> {
        let (bytes, elements) = work.size();
        let rounds = if bytes < 12 << 20 && elements <= 1 << 20 { rounds * 5 } else { rounds };
        for round in 0..=rounds {
            for i in 0..self.0.len() {
                let at = (i + round) % self.0.len();
                let Entry { run, score } = &mut self.0[at];
                let repeat = if bytes < 4096 || score.mode == Mode::View { 20_000 } else { 1 };
                let mut lap =
                    Lap { work, name: score.name, repeat, unchecked: round == 0, ns: f64::NAN };
                let before = reset_memory();
                if matches!(score.mode, Mode::Reused | Mode::Iterate) {
                    run(&mut lap); // so that caches hold this entry's data, not a rival's
                }
                run(&mut lap);
                assert!(!lap.unchecked && !lap.ns.is_nan(), "{} must time and check", score.name);
                if round > 0 {
                    score.best_ns = score.best_ns.min(lap.ns);
                    score.peak_kib =
                        score.peak_kib.max(status_kib("VmHWM:").saturating_sub(before));
                }
            }
        }
        self.0.into_iter().map(|entry| entry.score).collect()
    }
}

/// One run of one entry.
pub struct Lap<'a> {
    work: &'a Workload,
    name: &'static str,
    repeat: u32,
    unchecked: bool,
    ns: f64,
}

impl Lap<'_> {
    /// Times `f`. Dropping its result is counted only for views and tiny inputs, which are repeated.
    #[inline]
    pub fn time<T>(&mut self, mut f: impl FnMut() -> T) -> T {
        let start = Instant::now();
        for _ in 1..self.repeat {
            black_box(&f());
        }
        let result = black_box(f());
        self.ns = start.elapsed().as_nanos() as f64 / f64::from(self.repeat);
        result
    }

    /// Checks dtype, shape and values.
    pub fn check(
        &mut self,
        dtype: i32,
        dims: impl Iterator<Item = i64>,
        values: impl Iterator<Item = i64>,
    ) {
        let t = self.work.tensor();
        if self.unchecked {
            assert!(
                dtype == t.dtype && dims.eq(t.dims.iter().copied()),
                "{}: wrong header",
                self.name
            );
        }
        self.check_values(values);
    }

    /// Checks values alone. Floats are given as their bits, and strings as their checksums.
    pub fn check_values(&mut self, values: impl Iterator<Item = i64>) {
        let t = self.work.tensor();
        if std::mem::take(&mut self.unchecked) {
            assert!(values.eq(t.values.iter().copied()), "{}: wrong values", self.name);
        }
    }

    /// Checks an output that is not the tensor's values.
    pub fn check_that(&mut self, ok: impl FnOnce() -> bool) {
        if std::mem::take(&mut self.unchecked) {
            assert!(ok(), "{}: wrong output", self.name);
        }
    }

    /// Times `encode`, which appends the tensor's message to an emptied `out`, and checks it.
    pub fn time_encoding(&mut self, out: &mut Vec<u8>, mut encode: impl FnMut(&mut Vec<u8>)) {
        self.time(|| {
            out.clear();
            encode(black_box(out));
        });
        let message = &self.work.tensor().message;
        self.check_that(|| out == message);
    }

    /// Times `f`, which opens the model and reports each tensor, and checks what it reported.
    pub fn time_listing<T>(&mut self, mut f: impl FnMut(&mut Listing) -> T) {
        let (Workload::Onnx(m) | Workload::Checkpoint(m)) = self.work else {
            panic!("not a model workload")
        };
        let mut listing = Listing(self.unchecked.then(Vec::new));
        self.time(|| f(&mut listing));
        self.check_that(|| {
            let (mut got, mut want) = (listing.0.unwrap(), m.tensors.clone());
            got.sort();
            want.sort();
            got == want
        });
    }
}

/// Receives a model's tensors; keeps them in the checked round only.
pub struct Listing(Option<Vec<Info>>);

impl Listing {
    #[inline]
    pub fn add(&mut self, name: &str, dtype: i32, dims: impl Iterator<Item = i64>) {
        match &mut self.0 {
            Some(all) => all.push(Info { name: name.into(), dtype, dims: dims.collect() }),
            None => _ = black_box((name, dtype, dims.sum::<i64>())),
        }
    }
}

/// Returns free heap to the system, so that fresh memory is fresh, and resets the RSS peak.
fn reset_memory() -> u64 {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: malloc_trim has no preconditions.
    unsafe {
        libc::malloc_trim(0);
    }
    _ = fs::write("/proc/self/clear_refs", "5");
    status_kib("VmRSS:")
}

fn status_kib(key: &str) -> u64 {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    status
        .lines()
        .find_map(|l| l.strip_prefix(key)?.split_whitespace().next()?.parse().ok())
        .unwrap_or(0)
}
