//! The last minute's exchanges and re-asks, for `reask_budget`. It outlives reloads.

use std::time::Instant;

use parking_lot::Mutex;

use crate::config::ReaskBudget;

const SECONDS: u64 = 60;

pub struct RecentTraffic {
    since: Instant,
    seconds: Mutex<[Second; SECONDS as usize]>,
}

#[derive(Clone, Copy, Default)]
struct Second {
    at: u64,
    exchanges: u32,
    reasks: u32,
}

impl Default for RecentTraffic {
    fn default() -> Self {
        Self { since: Instant::now(), seconds: Mutex::new([Second::default(); SECONDS as usize]) }
    }
}

impl RecentTraffic {
    pub fn count_exchange(&self) {
        let now = self.since.elapsed().as_secs();
        current(&mut *self.seconds.lock(), now).exchanges += 1;
    }

    /// False, and nothing is spent, if the budget has no room.
    pub fn spend_reask(&self, budget: ReaskBudget) -> bool {
        let now = self.since.elapsed().as_secs();
        let mut seconds = self.seconds.lock();
        let recent = || seconds.iter().filter(|second| second.at + SECONDS > now);
        let exchanges: u32 = recent().map(|second| second.exchanges).sum();
        let reasks: u32 = recent().map(|second| second.reasks).sum();
        let room =
            f64::from(reasks + 1) <= (budget.share * f64::from(exchanges)).max(budget.floor.into());
        if room {
            current(&mut *seconds, now).reasks += 1;
        }
        room
    }
}

fn current(seconds: &mut [Second], now: u64) -> &mut Second {
    let second = &mut seconds[(now % SECONDS) as usize];
    if second.at != now {
        *second = Second { at: now, ..Second::default() };
    }
    second
}
