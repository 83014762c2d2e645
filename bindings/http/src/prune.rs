//! `ebbline prune`, which a gateway also does by itself once a day.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, SystemTime};

use anyhow::{Result, ensure};
use ebbline_tokio::{Store, StoreError};
use serde::Deserialize;

use crate::options::{Retention, StoreOptions};
use crate::proxy::{SESSION_PREFIX, belongs_to};
use crate::spending::{self, day_of, session_of};

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

#[derive(clap::Args)]
pub(crate) struct Arguments {
    #[command(flatten)]
    store: StoreOptions,
    #[command(flatten)]
    retention: Retention,
    /// Erase just this conversation, however new it is. `ebbline report` gives the ids
    #[arg(long, value_name = "ID", conflicts_with = "keep_days")]
    conversation: Option<String>,
}

pub(crate) async fn prune(arguments: Arguments) -> Result<String> {
    let store = arguments.store.open()?;
    let Some(id) = arguments.conversation else {
        return Ok(format!("Conversations erased: {}", erase_old(&*store, arguments.retention.keep_days).await?));
    };
    let own = sessions(&*store).await?.into_iter().filter(|(session, _)| belongs_to(session, &id));
    let logs: Vec<_> = own.flat_map(|(_, logs)| logs).collect();
    ensure!(!logs.is_empty(), "the store has no gateway conversation {id:?}");
    erase(&*store, &logs).await.map(|()| "Conversations erased: 1".into())
}

pub(crate) async fn prune_daily(store: &dyn Store, keep_days: u16) {
    loop {
        match erase_old(store, keep_days).await {
            Ok(0) => {}
            Ok(count) => tracing::info!("Conversations erased after {keep_days} days: {count}"),
            Err(error) => tracing::warn!("Old conversations could not be erased: {error:#}"),
        }
        tokio::time::sleep(DAY).await;
    }
}

async fn erase_old(store: &dyn Store, keep_days: u16) -> Result<usize> {
    let cutoff = SystemTime::now()
        .checked_sub(DAY * keep_days.into())
        .unwrap_or(SystemTime::UNIX_EPOCH)
        .max(SystemTime::UNIX_EPOCH);
    // The record of spending spares us from reading the logs that are plainly in use.
    let mut in_use = BTreeSet::new();
    spending::read(store, &day_of(cutoff + 2 * DAY), |entry| in_use.extend([entry.conversation])).await?;
    let mut count = 0;
    for (_, logs) in sessions(store).await?.iter().filter(|(id, _)| !in_use.contains(*id)) {
        if last_request(store, logs).await? < cutoff {
            erase(store, logs).await?;
            count += 1;
        }
    }
    Ok(count)
}

/// The logs of each session that a gateway has made. A store may hold other programs' sessions too.
async fn sessions(store: &dyn Store) -> Result<BTreeMap<String, Vec<String>>> {
    let mut sessions: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for log in store.list().await?.into_iter().filter(|log| log.starts_with(SESSION_PREFIX)) {
        sessions.entry(session_of(&log).into()).or_default().push(log);
    }
    Ok(sessions)
}

async fn last_request(store: &dyn Store, logs: &[String]) -> Result<SystemTime> {
    #[derive(Deserialize)]
    struct Dated {
        at: u64,
    }
    let mut last = 0;
    for log in logs {
        let lines = match store.read(log, 0).await {
            // No request can go on from a damaged log.
            Err(StoreError::Damaged(_)) => Vec::new(),
            lines => lines?,
        };
        last = last.max(
            lines.iter().rev().find_map(|line| serde_json::from_str::<Dated>(line).ok()).map_or(0, |record| record.at),
        );
    }
    Ok(SystemTime::UNIX_EPOCH + Duration::from_millis(last))
}

/// The session's own log goes first, since no side conversation can begin without it.
async fn erase(store: &dyn Store, logs: &[String]) -> Result<()> {
    let (own, sides): (Vec<_>, Vec<_>) = logs.iter().partition(|log| session_of(log) == *log);
    for log in own.into_iter().chain(sides) {
        store.delete(log).await?;
    }
    Ok(())
}
