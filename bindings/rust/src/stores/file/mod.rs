//! A store in a folder: `<id>/log.jsonl` and `<id>/pages/<key>`. Python and Node follow the same steps, so processes
//! in all three languages may share one.

mod claim;
mod disk;
mod folder;
mod lock;
mod log_file;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use async_trait::async_trait;
use lru::LruCache;
use percent_encoding::percent_decode_str;

use self::disk::unless_missing;
use self::folder::Folder;
use self::log_file::{LOG, LogFile};
use super::store::{Store, StoreError, StoreResult};

const MOST_FOLDER_BYTES: usize = 200;
/// The key that a side conversation adds to its session's name does not count toward that.
const SIDE_KEY_BYTES: usize = 16;
const MOST_KNOWN_LOGS: NonZeroUsize = NonZeroUsize::new(10_000).unwrap();

/// Keeps logs and pages as private, plain files. Processes on one machine may share it.
#[derive(Debug)]
pub struct FileStore {
    root: PathBuf,
    logs: Mutex<LruCache<String, Arc<LogFile>>>,
}

impl FileStore {
    /// The folder `root` is made when something is first stored.
    pub fn new(root: impl Into<PathBuf>) -> Self {
        Self { root: root.into(), logs: Mutex::new(LruCache::new(MOST_KNOWN_LOGS)) }
    }

    async fn in_folder<T: Send + 'static>(
        &self,
        id: &str,
        action: impl FnOnce(Folder) -> StoreResult<T> + Send + 'static,
    ) -> StoreResult<T> {
        let name = folder_name(id);
        let is_side_key = |key: &str| {
            key.len() == SIDE_KEY_BYTES && key.bytes().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f'))
        };
        let own = name.rsplit_once("%7E").filter(|(_, key)| is_side_key(key)).map_or(&*name, |(own, _)| own);
        if name.is_empty() || own.len() > MOST_FOLDER_BYTES {
            let message =
                format!("the id makes a folder's name of {} bytes, and 1 to {MOST_FOLDER_BYTES} fit", name.len());
            return Err(StoreError::other(message));
        }
        let log =
            Arc::clone(self.logs.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert_ref(id, Arc::default));
        let folder = Folder { id: id.into(), root: self.root.clone(), path: self.root.join(name), log };
        blocking(move || action(folder)).await
    }
}

async fn blocking<T: Send + 'static>(action: impl FnOnce() -> StoreResult<T> + Send + 'static) -> StoreResult<T> {
    tokio::task::spawn_blocking(action).await.map_err(StoreError::other)?
}

/// No id can leave the root, or be taken for another on a disk that ignores case.
fn folder_name(id: &str) -> String {
    let spelled = |byte: u8| match byte {
        b'a'..=b'z' | b'0'..=b'9' | b'_' | b'-' => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    id.bytes().map(spelled).collect()
}

#[async_trait]
impl Store for FileStore {
    async fn append(&self, id: &str, expected_seq: u64, records: Vec<String>) -> StoreResult<()> {
        self.in_folder(id, move |folder| folder.append(expected_seq, &records)).await
    }

    async fn read(&self, id: &str, after: u64) -> StoreResult<Vec<String>> {
        self.in_folder(id, move |folder| folder.read(after)).await
    }

    async fn put(&self, id: &str, key: &str, text: String) -> StoreResult<()> {
        let key = key.to_owned();
        self.in_folder(id, move |folder| folder.put(&key, &text)).await
    }

    async fn get(&self, id: &str, key: &str) -> StoreResult<Option<String>> {
        let key = key.to_owned();
        self.in_folder(id, move |folder| folder.get(&key)).await
    }

    async fn list(&self) -> StoreResult<Vec<String>> {
        let root = self.root.clone();
        blocking(move || {
            let names = unless_missing(disk::names_in(&root))?.unwrap_or_default();
            let id_of = |name: &String| {
                let id = percent_decode_str(name).decode_utf8().ok()?;
                (folder_name(&id) == *name && root.join(name).join(LOG).exists()).then(|| id.into_owned())
            };
            let mut ids: Vec<_> = names.iter().filter_map(id_of).collect();
            ids.sort();
            Ok(ids)
        })
        .await
    }

    async fn delete(&self, id: &str) -> StoreResult<()> {
        let deleted = self.in_folder(id, |folder| folder.delete()).await;
        self.release(id);
        deleted
    }

    fn release(&self, id: &str) {
        self.logs.lock().unwrap_or_else(PoisonError::into_inner).pop(id);
    }
}
