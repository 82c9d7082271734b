//! Which class files have been checked and verified, by the digest of their bytes.
//!
//! Programs that generate classes bring new ones in each run. So a new verdict is no reason to write the image, and goes
//! into the file when new code does.

use std::sync::Arc;

use bytecode::digest;
use classfile::{SavedVerdict, Verdict};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::format::MOST_IDLE_RUNS;
use crate::jit::Jit;

/// A long run may define classes without end.
const MOST_VERDICTS: usize = 100_000;

#[derive(Clone, Default)]
pub(super) struct Verdicts(FxHashMap<u64, Known>);

#[derive(Clone, Default)]
struct Known {
    verdict: Arc<Verdict>,
    /// As for code.
    idle_runs: u8,
}

/// One verdict in the image's file.
#[derive(Serialize, Deserialize)]
pub(super) struct Row<'a> {
    file: u64,
    idle_runs: u8,
    #[serde(borrow)]
    verdict: SavedVerdict<'a>,
}

impl Verdicts {
    pub fn from_rows(rows: Vec<Row>) -> Verdicts {
        let known =
            |row: Row| (row.file, Known { verdict: Arc::new(row.verdict.into()), idle_runs: row.idle_runs + 1 });
        Verdicts(rows.into_iter().map(known).collect())
    }

    pub fn rows(&self) -> Vec<Row<'_>> {
        let current = self.0.iter().filter(|(_, known)| known.idle_runs < MOST_IDLE_RUNS);
        current
            .filter_map(|(&file, known)| Some(Row { file, idle_runs: known.idle_runs, verdict: known.verdict.save()? }))
            .collect()
    }

    fn on(&mut self, file: u64) -> Option<Arc<Verdict>> {
        let known =
            if self.0.len() < MOST_VERDICTS { self.0.entry(file).or_default() } else { self.0.get_mut(&file)? };
        known.idle_runs = 0;
        Some(known.verdict.clone())
    }
}

impl Jit {
    /// What is known of a class file, and where to note more. `None` in a run without an image.
    pub fn verdict_on(&self, file: &[u8]) -> Option<Arc<Verdict>> {
        let file = self.has_image().then(|| digest(file))?;
        self.state.lock().image.as_mut()?.verdicts.on(file)
    }
}
