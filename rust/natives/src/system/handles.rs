//! Native objects that Java refers to by a number. They belong to one VM and go with it.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use rustix::io::Errno;
use vm::{JResult, Lock, Running};

pub struct Handles<T>(Lock<Table<T>>);

struct Table<T> {
    last: i64,
    live: FxHashMap<i64, Arc<Lock<T>>>,
}

impl<T> Default for Handles<T> {
    fn default() -> Self {
        Handles(Lock::new(Table { last: 0, live: FxHashMap::default() }))
    }
}

impl<T: Send + 'static> Handles<T> {
    /// Gives a number that is not zero and is never used again.
    pub fn add(t: &Running, value: T) -> i64 {
        let handles = t.vm().extension::<Self>();
        let Table { last, live } = &mut *handles.0.lock();
        *last += 1;
        live.insert(*last, Arc::new(Lock::new(value)));
        *last
    }

    pub fn get(t: &Running, handle: i64) -> Result<Arc<Lock<T>>, Errno> {
        t.vm().extension::<Self>().0.lock().live.get(&handle).cloned().ok_or(Errno::BADF)
    }

    pub fn remove(t: &Running, handle: i64) -> Option<Arc<Lock<T>>> {
        t.vm().extension::<Self>().0.lock().live.remove(&handle)
    }

    /// The native that frees one.
    pub fn close(t: &Running, handle: i64) -> JResult<()> {
        Self::remove(t, handle);
        Ok(())
    }
}
