/** Carries a value from a function into the asynchronous work that it starts. */
export interface AsyncContext<T> {
  run<R>(value: T, action: () => R): R;
  getStore(): T | undefined;
  disable(): void;
}

/** What differs between runtimes. The package's `#platform` import picks this runtime's file in this folder. */
export interface Platform {
  compile(): WebAssembly.Module;
  AsyncContext?: new <T>() => AsyncContext<T>;
}
