//! The executors of `to_async`. Their crates are the real ones, which Criterion's features bring in.

use std::future::Future;

pub trait AsyncExecutor {
    fn block_on<T>(&self, future: impl Future<Output = T>) -> T;
}

macro_rules! function_executor {
    ($feature:literal, $executor:ident, $block_on:path) => {
        #[cfg(feature = $feature)]
        pub struct $executor;

        #[cfg(feature = $feature)]
        impl AsyncExecutor for $executor {
            fn block_on<T>(&self, future: impl Future<Output = T>) -> T {
                $block_on(future)
            }
        }
    };
}

function_executor! { "async_futures", FuturesExecutor, futures::executor::block_on }
function_executor! { "async_smol", SmolExecutor, smol::block_on }
function_executor! { "async_std", AsyncStdExecutor, async_std::task::block_on }

macro_rules! tokio_executor {
    ($($executor:ty => $block_on:path,)*) => {$(
        #[cfg(feature = "async_tokio")]
        impl AsyncExecutor for $executor {
            fn block_on<T>(&self, future: impl Future<Output = T>) -> T {
                $block_on(self, future)
            }
        }
    )*};
}

tokio_executor! {
    tokio::runtime::Runtime => tokio::runtime::Runtime::block_on,
    &tokio::runtime::Runtime => tokio::runtime::Runtime::block_on,
    tokio::runtime::Handle => tokio::runtime::Handle::block_on,
    &tokio::runtime::Handle => tokio::runtime::Handle::block_on,
}
