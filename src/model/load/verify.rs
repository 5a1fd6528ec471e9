//! Verifies one large tensor on several threads.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError};

use super::{Load, pieces};
use crate::base::error::Result;
use crate::catalog::Entry;
use crate::catalog::index::{Checksum, Plan, Run};
use crate::tensor::{ByteOrder, NonFinite, Packing, Summary};

impl Entry<'_> {
    /// As [`verify`](Self::verify), but plain numbers are split among `threads` as in a
    /// [`Load`](Load::threads).
    ///
    /// # Errors
    ///
    /// If the tensor is damaged in any way.
    pub fn verify_on(&self, threads: usize) -> Result<NonFinite> {
        let Plan::Run(Run {
            packing: Packing::Elements(ByteOrder::Little | ByteOrder::Big),
            checksum: Checksum::None | Checksum::Own(_),
            ..
        }) = self.numbered().row.plan
        else {
            return self.verify();
        };
        // The shape is only declared, until it has been held against the file.
        self.layout()?;
        self.backing().passed(self.numbered()).store(false, Relaxed);
        let (all, mut load) = (&Mutex::new(NonFinite::default()), Load::new().threads(threads));
        pieces::split((*self).into(), true, &mut load, |len| {
            let count = move |mut cursor: crate::tensor::Cursor<'_>| {
                let mut counts = NonFinite::default();
                while let Some(chunk) = cursor.next_bytes()? {
                    counts.add(self.dtype(), chunk, 1);
                }
                all.lock().unwrap_or_else(PoisonError::into_inner).join(counts);
                Ok(())
            };
            (Box::new(count), len)
        });
        if load.pieces.len() == 1 {
            return self.verify();
        }
        load.run()?;
        Ok(*all.lock().unwrap_or_else(PoisonError::into_inner))
    }
}
