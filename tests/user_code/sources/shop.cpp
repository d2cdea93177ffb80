// Streams, locales and exceptions, and a function whose name is mangled.
#include <chrono>
#include <iomanip>
#include <locale>
#include <sstream>
#include <stdexcept>

#include "sgx_bench.h"

namespace shop {
struct Order {
    __attribute__((noinline)) static uint64_t stamp() {
        return std::chrono::steady_clock::now().time_since_epoch().count() + 1;
    }
};

struct Thousands : std::numpunct<char> {
    std::string do_grouping() const override { return "\3"; }
};
}  // namespace shop

static uint64_t streams(void *) {
    std::ostringstream text;
    text.imbue(std::locale(std::locale::classic(), new shop::Thousands));
    try {
        throw std::range_error("total");
    } catch (const std::exception &error) {
        text << error.what() << std::setw(12) << 1234567;
    }
    if (text.str() != "total   1,234,567") std::terminate();
    return text.str().size();
}
SGX_BENCH_WITH(streams, .step = streams, .check = 1);

static uint64_t stamps(void *) { return shop::Order::stamp() + 1; }
SGX_BENCH(stamps, nullptr, stamps);
