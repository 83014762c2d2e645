//! Deleting a session: its own log, its side conversations, its forks and its subagents.
//!
//! Other workers may be making more of those meanwhile. Each checks, once it has made a log, that the log it came from
//! still exists. So whatever outlives that check is in the store by the time that log is gone, and a later pass finds it.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Host;
use crate::base::error::{Error, ErrorCode, Result};
use crate::log::{Record, Stored, split_log_id};

const MOST_PASSES: usize = 16;

pub(super) async fn erase(host: &Host) -> Result<()> {
    let mut family = vec![host.log.clone()];
    let mut listed_before: Option<FxHashSet<String>> = None;
    for _ in 0..MOST_PASSES {
        let listed: FxHashSet<_> = host.list().await?.into_iter().collect();
        let is_new = |id: &&String| listed_before.as_ref().is_some_and(|before| !before.contains(*id));
        let new = listed.iter().filter(is_new).cloned().collect();
        gather(host, &mut family, &listed, new).await?;
        let stored: Vec<_> = family.iter().filter(|id| listed_before.is_none() || listed.contains(*id)).collect();
        if stored.is_empty() {
            return Ok(());
        }
        // The youngest go first, so that a delete which fails half way can be repeated.
        for id in stored.into_iter().rev() {
            host.for_log(id).delete().await?;
        }
        listed_before = Some(listed);
    }
    let message = "other workers keep storing new logs under its id";
    Err(Error::new(ErrorCode::Conflict, "delete", message, "Stop them, and delete it again"))
}

/// Adds to `family` the logs that descend from its members. `suspects` may do so although no member names them.
async fn gather(
    host: &Host,
    family: &mut Vec<String>,
    listed: &FxHashSet<String>,
    suspects: Vec<String>,
) -> Result<()> {
    let mut known: FxHashSet<_> = family.iter().cloned().collect();
    let mut offspring = by_origin(host, suspects).await?;
    let mut sides = by_session(listed);
    let (mut next, mut has_read_all) = (0, false);
    while let Some(member) = family.get(next).cloned() {
        next += 1;
        let ties = Ties::read(&host.for_log(&member)).await?;
        // A damaged log may have lost the names of its offspring, so then every log is asked where it came from.
        if ties.is_damaged && !std::mem::replace(&mut has_read_all, true) {
            offspring = by_origin(host, listed.iter().cloned().collect()).await?;
        }
        let mut found = sides.remove(&member).unwrap_or_default();
        found.extend(offspring.remove(&member).unwrap_or_default());
        for id in ties.offspring {
            // The id may have been taken by an unrelated session since.
            let child = Ties::read(&host.for_log(&id)).await?;
            found.extend((child.is_damaged || child.origin.as_ref() == Some(&member)).then_some(id));
        }
        family.extend(found.into_iter().filter(|id| known.insert(id.clone())));
    }
    Ok(())
}

/// Groups the logs of side conversations by their session.
fn by_session(ids: &FxHashSet<String>) -> FxHashMap<String, Vec<String>> {
    let mut groups: FxHashMap<_, Vec<_>> = FxHashMap::default();
    for id in ids {
        if let Some((session, _)) = split_log_id(id) {
            groups.entry(session.to_owned()).or_default().push(id.clone());
        }
    }
    groups
}

/// Groups logs by the log that each came from.
async fn by_origin(host: &Host, ids: Vec<String>) -> Result<FxHashMap<String, Vec<String>>> {
    let mut groups: FxHashMap<_, Vec<_>> = FxHashMap::default();
    for id in ids {
        if let Some(origin) = Ties::read(&host.for_log(&id)).await?.origin {
            groups.entry(origin).or_default().push(id);
        }
    }
    Ok(groups)
}

/// The log that a log came from, and those made from it since.
#[derive(Default)]
struct Ties {
    origin: Option<String>,
    offspring: Vec<String>,
    /// Some of the log cannot be read, and was passed over.
    is_damaged: bool,
}

impl Ties {
    async fn read(host: &Host) -> Result<Self> {
        let lines = match host.read(0).await {
            Err(error) if error.code == ErrorCode::LogDamaged => {
                return Ok(Self { is_damaged: true, ..Self::default() });
            }
            lines => lines?,
        };
        let mut ties = Self::default();
        for (seq, line) in (1..).zip(lines.lines()) {
            let record = match Stored::read(line, seq) {
                Ok(Stored::Record(record)) => Some(record),
                Ok(_) => None,
                Err(_) => {
                    ties.is_damaged = true;
                    Record::read(line).ok()
                }
            };
            match record {
                // A fork's log starts with a copy of its origin's, whose offspring are not its own.
                Some(Record::Origin(origin)) => (ties.origin, ties.offspring) = (Some(origin.id), Vec::new()),
                Some(Record::Offspring(offspring)) => ties.offspring.push(offspring.id),
                _ => {}
            }
        }
        Ok(ties)
    }
}
