//! Whether a run that began from a profile has seen enough to be worth saving.
//!
//! No two runs are alike: a few methods turn warm in one and not in the other, and precompiling runs
//! library code of its own. Saving for those would cost every run more than it could gain the next.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{HOT, SITE_CLASS, SavedProfile, has_lasting_name};
use crate::jit::Jit;
use crate::{ClassRef, Thread};

/// One in this many may differ by chance.
const CHANCE: usize = 4;

impl Jit {
    /// `hot_at_startup` is as for [`Jit::export_profile`].
    pub fn has_news(
        &self,
        t: &Thread,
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
        let mut used = t.vm.classes.all().into_iter().filter(|class| is_programs(class) && class.is_linked());
        if used.any(|class| !classes.contains(&*class.java_name())) {
            return true;
        }

        // The program's, and the library's.
        let (mut hot, mut changed) = ([0, 0], [self.statistics().deoptimizations.values().sum::<u64>() as usize, 0]);
        for (index, method) in seen.methods.iter().enumerate() {
            let is_library = method.class().split(SITE_CLASS).next().is_some_and(|host| library.contains(host));
            if is_library && !counts_library {
                continue;
            }
            let before = flags.get(&*method.name).copied();
            let has_heated = method.flags & !before.unwrap_or(0) & HOT != 0;
            if !is_library && (before.is_none() || (has_heated && index < seen.ordered)) {
                return true;
            }
            hot[usize::from(is_library)] += usize::from(before.is_some_and(|flags| flags & HOT != 0));
            changed[usize::from(is_library)] += usize::from(has_heated || before.is_none());
        }
        changed.into_iter().zip(hot).any(|(changed, hot)| changed * CHANCE > hot)
    }
}
