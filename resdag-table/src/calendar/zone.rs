//! Local times, and the changes of the clock that they cross.

use std::collections::HashMap;

use jiff::civil::{Date, DateTime};
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};

use crate::time::Stamp;

/// Between them these have the local hours and the dates at which most clocks change.
const USUAL_ZONES: [&str; 6] = [
    "Europe/Berlin",
    "Europe/London",
    "Europe/Helsinki",
    "America/New_York",
    "Australia/Sydney",
    "Pacific/Auckland",
];

/// The rows so far in an hour that the clock goes through twice.
struct RepeatedHour {
    latest: DateTime,
    /// Whether the second pass has started and not yet caught up with the first.
    is_behind: bool,
}

/// The same times as a zone's clock shows them, each with its offset. Where the clock shows an hour
/// twice, the order of the rows tells the two apart.
pub(super) fn in_zone(stamps: &[Stamp], zone: &TimeZone) -> Vec<Stamp> {
    let mut repeated_hours = HashMap::<Date, RepeatedHour>::new();
    let mut is_second_pass = |local: DateTime| {
        let Some(hour) = repeated_hours.get_mut(&local.date()) else {
            let hour = RepeatedHour {
                latest: local,
                is_behind: false,
            };
            repeated_hours.insert(local.date(), hour);
            return false;
        };
        let is_second = local <= hour.latest || hour.is_behind;
        hour.is_behind = local < hour.latest;
        hour.latest = hour.latest.max(local);
        is_second
    };
    let place = |stamp: &mut Stamp| {
        if stamp.offset.is_some() {
            *stamp = stamp.in_zone(zone);
            return;
        }
        stamp.offset = Some(match zone.to_ambiguous_timestamp(stamp.local).offset() {
            AmbiguousOffset::Fold { after, .. } if is_second_pass(stamp.local) => after,
            offset => first_offset(offset),
        });
    };
    let mut placed = stamps.to_vec();
    let is_newest_first = stamps.first().map(|s| s.local) > stamps.last().map(|s| s.local);
    if is_newest_first {
        placed.iter_mut().rev().for_each(place);
    } else {
        placed.iter_mut().for_each(place);
    }
    placed
}

/// The offset of a local time, or in a change of the clock, the one before it.
pub(super) fn first_offset(offset: AmbiguousOffset) -> Offset {
    match offset {
        AmbiguousOffset::Unambiguous { offset } => offset,
        AmbiguousOffset::Gap { before, .. } | AmbiguousOffset::Fold { before, .. } => before,
    }
}

/// How many of a zone's changes show in these sorted local times, as an hour that is skipped or has
/// twice the rows. `None` if a row is in an hour that the zone skips.
fn changes_shown(zone: &TimeZone, times: &[DateTime]) -> Option<usize> {
    let start = Offset::UTC.to_timestamp(*times.first()?).ok()?;
    let end = *times.last()?;
    let rows_before = |time: DateTime| times.partition_point(|&own| own < time);
    let mut before = zone.to_offset(start);
    let mut shown = 0;
    for change in zone.following(start) {
        let old_clock = before.to_datetime(change.timestamp());
        let new_clock = change.offset().to_datetime(change.timestamp());
        before = change.offset();
        let from = old_clock.min(new_clock);
        let to = old_clock.max(new_clock);
        if from > end {
            break;
        }
        let within = rows_before(to) - rows_before(from);
        let an_hour_earlier = from.saturating_sub(to.duration_since(from));
        let usual = rows_before(from) - rows_before(an_hour_earlier);
        let is_skipped = new_clock > old_clock;
        if is_skipped && within > 0 {
            return None;
        }
        shown += usize::from(usual > 0 && (is_skipped || 2 * within > 3 * usual));
    }
    Some(shown)
}

/// A zone whose changes of the clock show in these local times, if a usual one does.
pub(super) fn likely_zone(stamps: &[Stamp]) -> Option<TimeZone> {
    let mut times = Vec::from_iter(stamps.iter().map(|stamp| stamp.local));
    times.sort_unstable();
    let zones = USUAL_ZONES
        .iter()
        .filter_map(|name| TimeZone::get(name).ok());
    let shown = zones.filter_map(|zone| Some((changes_shown(&zone, &times)?, zone)));
    let (count, zone) = shown.rev().max_by_key(|(count, _)| *count)?;
    (count > 0).then_some(zone)
}
