//! What the container that the process runs in allows it.

use std::sync::LazyLock;

use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

/// For the idle process and for plugins, neither of which `limits.buffered` counts.
const SET_ASIDE: usize = 128 << 20;

pub fn default_buffered() -> usize {
    static DEFAULT: LazyLock<usize> = LazyLock::new(|| memory_limit().map_or(1 << 30, buffered_in));
    *DEFAULT
}

fn buffered_in(limit: usize) -> usize {
    (limit.saturating_sub(SET_ASIDE) / 4 * 3).max(limit / 4)
}

/// That of the process's control group, unless it is the whole machine's memory.
fn memory_limit() -> Option<usize> {
    let (mut system, id) = (System::new().ok()?, sysinfo::get_current_pid().ok()?);
    system.refresh_memory();
    let only = ProcessesToUpdate::Some(&[id]);
    system.refresh_processes_specifics(only, false, ProcessRefreshKind::nothing().without_tasks());
    let own = system.process(id).and_then(sysinfo::Process::cgroup_limits);
    let limit = own.or_else(|| system.cgroup_limits())?.total_memory;
    usize::try_from(limit).ok().filter(|_| limit < system.total_memory())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_default_leaves_room_under_the_memory_limit() {
        let defaults = [128, 256, 1024, 2048].map(|limit| buffered_in(limit << 20) >> 20);
        assert_eq!(defaults, [32, 96, 672, 1440]);
    }
}
