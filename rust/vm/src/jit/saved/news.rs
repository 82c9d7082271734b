//! Whether a run that began from a profile has seen enough to be worth saving.
//!
//! No two runs are alike: a few methods turn warm in one and not in the other, and precompiling runs
//! library code of its own. Saving for those would cost every run more than it could gain the next.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{HOT, SITE_CLASS, SavedProfile, has_lasting_name};
use crate::jit::Jit;
use crate::metadata::ClassRef;
use crate::runtime::Running;

/// One in this many may differ by chance.
const CHANCE: usize = 4;
/// One in this many of the program's hot methods may be compiled by chance, after a run in which it stayed cold.
const CHANCE_OF_COMPILING: usize = 100;

/// The methods of either the program or the library.
#[derive(Default)]
struct Tally {
    /// Those that the known profile has as hot.
    hot: usize,
    /// Those that it lacks, or that have turned hot since.
    changed: usize,
}

impl Jit {
    /// `hot_at_startup` is as for [`Jit::export_profile`].
    pub fn has_news(
        &self,
        t: &Running,
        known: &SavedProfile,
        counts_library: bool,
        hot_at_startup: Option<u16>,
    ) -> bool {
        let seen = self.export(t, hot_at_startup, false);
        let flags = FxHashMap::from_iter(known.methods.iter().map(|method| (&*method.name, method.flags)));
        let classes = FxHashSet::from_iter(known.classes.iter().map(|class| &*class.name));
        let library =
            FxHashSet::from_iter(seen.classes.iter().filter(|class| class.is_library).map(|class| &*class.name));

        // Verifying a class loads others, but does not link them.
        let is_programs =
            |class: &ClassRef| class.definition().is_some() && !class.is_library && has_lasting_name(class);
        let mut used = t.vm().classes.all().into_iter().filter(|class| is_programs(class) && class.is_linked());
        if used.any(|class| !classes.contains(&*class.java_name())) {
            return true;
        }

        let deoptimizations = self.statistics().deoptimizations.values().sum::<u64>() as usize;
        let mut in_program = Tally { hot: 0, changed: deoptimizations };
        let mut in_library = Tally::default();
        let mut newly_compiled = 0;
        for (index, method) in seen.methods.iter().enumerate() {
            let is_library = method.class().split(SITE_CLASS).next().is_some_and(|host| library.contains(host));
            if is_library && !counts_library {
                continue;
            }
            let before = flags.get(&*method.name).copied();
            let has_heated = method.flags & !before.unwrap_or(0) & HOT != 0;
            if !is_library && before.is_none() {
                return true;
            }
            newly_compiled += usize::from(!is_library && has_heated && index < seen.ordered);
            let tally = if is_library { &mut in_library } else { &mut in_program };
            tally.hot += usize::from(before.is_some_and(|flags| flags & HOT != 0));
            tally.changed += usize::from(has_heated || before.is_none());
        }
        newly_compiled * CHANCE_OF_COMPILING > in_program.hot
            || [in_program, in_library].iter().any(|tally| tally.changed * CHANCE > tally.hot)
    }
}
