//! What the parsers of Examples share: two threads that take batches from one mapped file.

use std::sync::Mutex;
use std::{hint::black_box, thread};

use crate::harness::{Heat, Mode};
use crate::workload::{Examples, THREADS};

/// Receives each column of each batch. It adds them up in the checked round only.
pub struct Sums(Option<Mutex<Vec<i64>>>);

impl Sums {
    pub fn add(&self, feature: usize, ints: &[i64], floats: &[f32]) {
        let Some(sums) = &self.0 else {
            black_box((ints, floats));
            return;
        };
        let bits = floats.iter().map(|float| i64::from(float.to_bits()));
        sums.lock().unwrap()[feature] += ints.iter().copied().chain(bits).sum::<i64>();
    }
}

pub fn add<'a>(
    examples: &'a Examples,
    heat: &mut Heat<'a>,
    name: &'static str,
    parse: impl Fn(&[u8], &Sums) + 'a,
) {
    heat.add(name, Mode::Iterate, move |lap| {
        let run = |sums: &Sums| parse(&super::map(&examples.path), sums);
        lap.time(|| run(&Sums(None)));
        lap.check_that(|| {
            let sums = Sums(Some(Mutex::new(vec![0; examples.sums.len()])));
            run(&sums);
            sums.0.unwrap().into_inner().unwrap() == examples.sums
        });
    });
}

pub fn on_threads<B>(batches: impl Iterator<Item = B> + Send, parse: impl Fn(B) + Sync) {
    let batches = Mutex::new(batches);
    let work = || std::iter::from_fn(|| batches.lock().unwrap().next()).for_each(&parse);
    thread::scope(|scope| {
        (1..THREADS).for_each(|_| _ = scope.spawn(work));
        work();
    });
}
