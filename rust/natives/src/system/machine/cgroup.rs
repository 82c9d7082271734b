//! The limits of the process's control groups, of version 1 or 2.
//!
//! A limit on any group above the process's binds too, so the answer is the least one on the way up. A system may have
//! both versions at once, each with some of the controllers.

use std::fs;
use std::path::{Path, PathBuf};

/// Where hierarchies are mounted by custom.
const USUAL_PLACE: &str = "sys/fs/cgroup";
/// Version 1 writes "no limit" as a number near the largest.
const UNLIMITED: u64 = 1 << 62;

pub struct Groups<'r> {
    /// The root of the file system.
    root: &'r Path,
    /// The text of `/proc/self/cgroup`: a line `number:controllers:path` for each hierarchy.
    memberships: String,
}

#[derive(Clone, Copy)]
enum Hierarchy {
    Unified,
    /// The one of version 1 with this controller.
    Of(&'static str),
}

impl Hierarchy {
    fn has_controllers(self, list: &str) -> bool {
        match self {
            Hierarchy::Unified => list.is_empty(),
            Hierarchy::Of(controller) => list.split(',').any(|listed| listed == controller),
        }
    }
}

impl<'r> Groups<'r> {
    pub fn of_process(root: &'r Path) -> Option<Groups<'r>> {
        Some(Groups { root, memberships: read(root, "proc/self/cgroup")? })
    }

    pub fn memory_limit(&self) -> Option<u64> {
        let unified = self.lineage(Hierarchy::Unified).filter_map(|group| number(&group, "memory.max"));
        let groups = Vec::from_iter(self.lineage(Hierarchy::Of("memory")));
        let separate = groups.iter().filter_map(|group| separate_memory_limit(group));
        unified.chain(separate).chain(groups.last().and_then(|group| hidden_memory_limit(group))).min()
    }

    /// What is left under the limit that is nearest to being reached.
    pub fn free_memory(&self) -> Option<u64> {
        let left = |limit: Option<u64>, group: &Path, usage| Some(limit?.saturating_sub(number(group, usage)?));
        let unified = |group: PathBuf| left(number(&group, "memory.max"), &group, "memory.current");
        let separate = |group: PathBuf| left(separate_memory_limit(&group), &group, "memory.usage_in_bytes");
        let separate = self.lineage(Hierarchy::Of("memory")).filter_map(separate);
        self.lineage(Hierarchy::Unified).filter_map(unified).chain(separate).min()
    }

    /// The quota of processor time, in whole processors and rounded up.
    pub fn processor_limit(&self) -> Option<u32> {
        let unified = self.lineage(Hierarchy::Unified).filter_map(|group| {
            let text = read(&group, "cpu.max")?;
            let (quota, period) = text.trim().split_once(' ')?;
            processors(quota.parse().ok()?, period.parse().ok()?)
        });
        let separate = self
            .lineage(Hierarchy::Of("cpu"))
            .filter_map(|group| processors(number(&group, "cpu.cfs_quota_us")?, number(&group, "cpu.cfs_period_us")?));
        unified.chain(separate).min()
    }

    /// The directories of the process's group and of those above it, as far as they can be seen.
    fn lineage(&self, hierarchy: Hierarchy) -> impl Iterator<Item = PathBuf> {
        let directories = self
            .locate(hierarchy)
            .map(|(mount, below)| Vec::from_iter(below.ancestors().map(|ancestor| mount.join(ancestor))));
        directories.into_iter().flatten()
    }

    /// Where a hierarchy is mounted, and the way from there to the process's group.
    fn locate(&self, hierarchy: Hierarchy) -> Option<(PathBuf, PathBuf)> {
        let group = self.memberships.lines().find_map(|line| {
            let (controllers, path) = line.split_once(':')?.1.split_once(':')?;
            hierarchy.has_controllers(controllers).then_some(Path::new(path))
        })?;
        let usual = match hierarchy {
            Hierarchy::Unified => self.root.join(USUAL_PLACE),
            Hierarchy::Of(controller) => self.root.join(USUAL_PLACE).join(controller),
        };
        let below = group.strip_prefix("/").ok()?;
        // The table of mounts can be long, so it is read only if it is needed.
        let mounted = (!usual.join(below).is_dir()).then(|| self.find_mount(hierarchy, group)).flatten();
        Some(mounted.unwrap_or((usual, below.to_owned())))
    }

    /// A container is often given only its own part of a hierarchy, while its group keeps the whole path.
    fn find_mount(&self, hierarchy: Hierarchy, group: &Path) -> Option<(PathBuf, PathBuf)> {
        read(self.root, "proc/self/mountinfo")?.lines().find_map(|line| {
            let (mount, file_system) = line.split_once(" - ")?;
            let is_it = match (hierarchy, &Vec::from_iter(file_system.split(' '))[..]) {
                (Hierarchy::Unified, ["cgroup2", ..]) => true,
                (Hierarchy::Of(_), ["cgroup", _, options]) => hierarchy.has_controllers(options),
                _ => false,
            };
            let mut paths = mount.split(' ').skip(3).map(|path| path.replace("\\040", " ").replace("\\134", "\\"));
            let top = paths.next().filter(|_| is_it)?;
            let place = paths.next()?;
            Some((self.root.join(place.trim_start_matches('/')), group.strip_prefix(top).ok()?.to_owned()))
        })
    }
}

fn read(directory: &Path, file: &str) -> Option<String> {
    fs::read(directory.join(file)).ok().map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
}

/// None for `max` and -1, which set no limit.
fn number(group: &Path, file: &str) -> Option<u64> {
    read(group, file)?.trim().parse().ok()
}

fn separate_memory_limit(group: &Path) -> Option<u64> {
    number(group, "memory.limit_in_bytes").filter(|&bytes| bytes < UNLIMITED)
}

/// In version 1, the limit of the groups above the highest that can be seen.
fn hidden_memory_limit(highest: &Path) -> Option<u64> {
    // Only the true root has this file, and its statistics are slow to gather.
    let statistics = (!highest.join("release_agent").exists()).then(|| read(highest, "memory.stat"))??;
    let limit = statistics.lines().find_map(|line| line.strip_prefix("hierarchical_memory_limit ")?.parse().ok());
    limit.filter(|&bytes| bytes < UNLIMITED)
}

fn processors(quota: u64, period: u64) -> Option<u32> {
    (period > 0).then(|| quota.div_ceil(period).try_into().ok())?
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The limits on memory and processors, and the free memory, on a system with these files.
    fn limits(name: &str, files: &[(&str, &str)]) -> (Option<u64>, Option<u32>, Option<u64>) {
        let root = std::env::temp_dir().join(format!("tierup-cgroup-{}-{name}", std::process::id()));
        for (path, text) in files {
            fs::create_dir_all(root.join(path).parent().unwrap()).unwrap();
            fs::write(root.join(path), text).unwrap();
        }
        let groups = Groups::of_process(&root).unwrap();
        let found = (groups.memory_limit(), groups.processor_limit(), groups.free_memory());
        fs::remove_dir_all(&root).unwrap();
        found
    }

    #[test]
    fn the_least_limit_above_the_process_binds() {
        let files = [
            ("proc/self/cgroup", "0::/pod/job/step\n"),
            ("sys/fs/cgroup/pod/memory.max", "5000\n"),
            ("sys/fs/cgroup/pod/memory.current", "1000\n"),
            ("sys/fs/cgroup/pod/cpu.max", "800000 100000\n"),
            ("sys/fs/cgroup/pod/job/memory.max", "9000\n"),
            ("sys/fs/cgroup/pod/job/cpu.max", "210000 100000\n"),
            ("sys/fs/cgroup/pod/job/step/memory.max", "max\n"),
            ("sys/fs/cgroup/pod/job/step/cpu.max", "max 100000\n"),
            ("sys/fs/cgroup/pod/other/memory.max", "1\n"),
        ];
        assert_eq!(limits("nested", &files), (Some(5000), Some(3), Some(4000)));
    }

    #[test]
    fn a_container_sees_its_own_part_of_a_hierarchy() {
        let mounts = "1 0 0:1 /box /mnt/cpu\\040time rw shared:1 - cgroup cgroup rw,cpu,cpuacct\n\
                      2 0 0:2 /box /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory\n";
        let files = [
            ("proc/self/cgroup", "3:cpuset:/\n2:cpu,cpuacct:/box/a:b\n1:memory:/box\n"),
            ("proc/self/mountinfo", mounts),
            ("mnt/cpu time/cpu.cfs_quota_us", "-1\n"),
            ("mnt/cpu time/a:b/cpu.cfs_quota_us", "50000\n"),
            ("mnt/cpu time/a:b/cpu.cfs_period_us", "100000\n"),
            ("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n"),
            ("sys/fs/cgroup/memory/memory.stat", "cache 0\nhierarchical_memory_limit 7000\n"),
        ];
        assert_eq!(limits("part", &files), (Some(7000), Some(1), None));
    }

    #[test]
    fn what_cannot_be_read_is_no_limit() {
        let files = [
            ("proc/self/cgroup", "nonsense\n1:memory:/\n0::/\n"),
            ("sys/fs/cgroup/memory.max", ""),
            ("sys/fs/cgroup/cpu.max", "1000 0\n"),
            ("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n"),
        ];
        assert_eq!(limits("none", &files), (None, None, None));
    }
}
