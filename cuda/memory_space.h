#pragma once

namespace cutriage {

/// Where a device pointer leads. `Null` is anywhere that no memory lies.
enum class MemorySpace { Global, Constant, Shared, DynamicShared, Local, Host, Null };

}  // namespace cutriage
