//! Converts a method's profile between operations and class ids on one side, source offsets and names on the other.

use std::cmp::Reverse;

use bytecode::Code;
use compiler::profile::{ClassCounts, MethodProfile, Seen, SiteProfile, ValueProfile};
use layout::ClassId;
use rustc_hash::FxHashMap;

use super::{MANY_CLASSES, SAVED_ROWS, SavedRow, SavedSite, SavedValue};
use crate::jit::Options;
use crate::profile::CellKind;

const ENTRY: &str = "entry";
/// What a row of ART's inline caches counts for, since they have no counts.
const UNCOUNTED: u32 = 1000;

fn kind_name(kind: CellKind) -> &'static str {
    match kind {
        CellKind::Branch => "branch",
        CellKind::Switch(_) => "switch",
        CellKind::Call | CellKind::VirtualCall => "call",
        CellKind::TypeCheck => "check",
    }
}

fn has_run(site: &SavedSite) -> bool {
    site.counts.iter().any(|&count| count > 0) || !site.rows.is_empty() || site.overflow > 0 || site.null_seen
}

/// Leaves out the sites that never ran. A class with no lasting name counts as one of many.
pub fn save(
    code: &Code,
    profile: &MethodProfile,
    name: &dyn Fn(ClassId) -> Option<String>,
) -> Vec<(String, SavedSite)> {
    let value = |value: &ValueProfile| {
        let class = match value.class {
            Seen::Nothing => String::new(),
            Seen::One(class) => name(class).unwrap_or_else(|| MANY_CLASSES.to_owned()),
            Seen::Many => MANY_CLASSES.to_owned(),
        };
        SavedValue { class, null_seen: value.null_seen }
    };
    let site = |counts: Vec<u32>, classes: &ClassCounts, values: &[ValueProfile]| -> SavedSite {
        let mut rows = Vec::new();
        let mut overflow = classes.overflow;
        for &(class, count) in &classes.rows {
            match name(class).filter(|_| rows.len() < SAVED_ROWS) {
                Some(class) => rows.push(SavedRow { class, count }),
                None => overflow = overflow.saturating_add(count),
            }
        }
        rows.sort();
        let used = values.iter().rposition(|value| *value != ValueProfile::default()).map_or(0, |last| last + 1);
        let values = values[..used].iter().map(value).collect();
        SavedSite { counts, rows, overflow, null_seen: classes.null_seen, missing_types: false, values }
    };

    let none = &ClassCounts::default();
    let mut sites = vec![(ENTRY.to_owned(), site(vec![profile.entries], none, &profile.parameters))];
    for (pc, op) in (0..).zip(&code.ops) {
        let Some((kind, seen)) = CellKind::of(code, op).zip(profile.sites.get(&pc)) else { continue };
        let saved = match seen {
            SiteProfile::Branch { taken, not_taken } => site(vec![*taken, *not_taken], none, &[]),
            SiteProfile::Switch { cases, default } => site([&cases[..], &[*default]].concat(), none, &[]),
            SiteProfile::Call { count, receivers, arguments: [first, second], result } => {
                site(vec![*count], receivers, &[*first, *second, *result])
            }
            SiteProfile::TypeCheck(classes) => site(Vec::new(), classes, &[]),
        };
        if has_run(&saved) {
            sites.push((format!("{}@{}", kind_name(kind), code.offsets[pc as usize]), saved));
        }
    }
    sites
}

/// Ignores the sites that fit no operation. A class that is not found counts as one of many.
pub fn restore(code: &Code, sites: &[(String, SavedSite)], find: &dyn Fn(&str) -> Option<ClassId>) -> MethodProfile {
    let count = |site: &SavedSite, index: usize| site.counts.get(index).copied().unwrap_or(0);
    let value = |site: &SavedSite, index: usize| {
        site.values.get(index).map_or_else(ValueProfile::default, |SavedValue { class, null_seen }| ValueProfile {
            class: if class.is_empty() { Seen::Nothing } else { find(class).map_or(Seen::Many, Seen::One) },
            null_seen: *null_seen,
        })
    };
    let classes = |site: &SavedSite| {
        let overflow = site.overflow.max(u32::from(site.missing_types));
        let mut classes = ClassCounts { rows: Vec::new(), overflow, null_seen: site.null_seen };
        for row in &site.rows {
            let count = if row.count == 0 { UNCOUNTED } else { row.count };
            match find(&row.class) {
                Some(class) => add_row(&mut classes, class, count),
                None => classes.overflow = classes.overflow.saturating_add(count),
            }
        }
        classes
    };

    let mut profile = MethodProfile::default();
    let mut by_place = FxHashMap::default();
    for (place, site) in sites {
        if place == ENTRY {
            profile.entries = count(site, 0);
            profile.parameters = [value(site, 0), value(site, 1)];
        } else if let Some((kind, Ok(offset))) = place.split_once('@').map(|(kind, at)| (kind, at.parse::<u32>())) {
            by_place.insert((kind, offset), site);
        }
    }
    let unseen = &SavedSite::default();
    for (pc, op) in (0..).zip(&code.ops) {
        let Some(kind) = CellKind::of(code, op) else { continue };
        let site = by_place.get(&(kind_name(kind), code.offsets[pc as usize])).copied().unwrap_or(unseen);
        let restored = match kind {
            CellKind::Branch => SiteProfile::Branch { taken: count(site, 0), not_taken: count(site, 1) },
            CellKind::Switch(cases) => SiteProfile::Switch {
                cases: (0..cases).map(|case| count(site, case)).collect(),
                default: count(site, cases),
            },
            CellKind::Call | CellKind::VirtualCall => {
                let receivers = classes(if matches!(kind, CellKind::VirtualCall) { site } else { unseen });
                let calls = receivers.rows.iter().fold(receivers.overflow, |sum, row| sum.saturating_add(row.1));
                let arguments = [value(site, 0), value(site, 1)];
                let result = value(site, 2);
                SiteProfile::Call { count: count(site, 0).max(calls), receivers, arguments, result }
            }
            CellKind::TypeCheck => SiteProfile::TypeCheck(classes(site)),
        };
        profile.sites.insert(pc, restored);
    }
    profile
}

fn add_row(classes: &mut ClassCounts, class: ClassId, count: u32) {
    match classes.rows.iter().position(|row| row.0 == class) {
        Some(index) => add(&mut classes.rows[index].1, count),
        None if classes.rows.len() < Options::MOST_CACHE_ROWS => classes.rows.push((class, count)),
        None => add(&mut classes.overflow, count),
    }
    classes.rows.sort_by_key(|&(_, count)| Reverse(count));
}

fn add(sum: &mut u32, count: u32) {
    *sum = sum.saturating_add(count);
}

fn add_classes(sum: &mut ClassCounts, more: &ClassCounts) {
    more.rows.iter().for_each(|&(class, count)| add_row(sum, class, count));
    add(&mut sum.overflow, more.overflow);
    sum.null_seen |= more.null_seen;
}

fn add_value((sum, more): (&mut ValueProfile, &ValueProfile)) {
    sum.null_seen |= more.null_seen;
    sum.class = match (sum.class, more.class) {
        (Seen::Nothing, seen) | (seen, Seen::Nothing) => seen,
        (one, other) if one == other => one,
        _ => Seen::Many,
    };
}

/// Adds a method's saved profile to what this run has seen of it.
pub fn combine(mut live: MethodProfile, saved: &MethodProfile) -> MethodProfile {
    use SiteProfile::*;
    add(&mut live.entries, saved.entries);
    live.parameters.iter_mut().zip(&saved.parameters).for_each(add_value);
    for (pc, site) in &mut live.sites {
        match (site, saved.sites.get(pc)) {
            (Branch { taken, not_taken }, Some(Branch { taken: more, not_taken: more_not })) => {
                add(taken, *more);
                add(not_taken, *more_not);
            }
            (Switch { cases, default }, Some(Switch { cases: more, default: more_default })) => {
                cases.iter_mut().zip(more).for_each(|(sum, &count)| add(sum, count));
                add(default, *more_default);
            }
            (
                Call { count, receivers, arguments, result },
                Some(Call { count: calls, receivers: classes, arguments: values, result: value }),
            ) => {
                add(count, *calls);
                add_classes(receivers, classes);
                arguments.iter_mut().zip(values).chain([(result, value)]).for_each(add_value);
            }
            (TypeCheck(classes), Some(TypeCheck(more))) => add_classes(classes, more),
            _ => {}
        }
    }
    live
}
