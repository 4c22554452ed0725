#include "pipeline/source/lending_pool.h"

#include <gst/video/video.h>

#include <atomic>

namespace spotter::pipeline {
namespace {

// Stands for the ordinary memory `pixels`, which it keeps mapped.
struct LendingMemory : GstMemory {
  std::uint8_t* start() const { return pixels.data - pixels.memory->offset; }

  GstMapInfo pixels{};
  GstBuffer* picture = nullptr;  // alive at least while there is a writer, who holds it
  std::atomic<int> writers{0};
};

LendingMemory& lender_of(GstMemory* memory) { return *static_cast<LendingMemory*>(memory); }

GstMemory* lend_or_copy(GstMemory* memory, gssize offset, gssize size) {
  const LendingMemory& lender = lender_of(memory);
  const gsize first = memory->offset + offset;
  if (size < 0) size = static_cast<gssize>(memory->size) - offset;
  if (lender.writers == 0) {
    return gst_memory_copy(lender.pixels.memory, static_cast<gssize>(first - lender.pixels.memory->offset),
                           size);
  }
  return gst_memory_new_wrapped(GST_MEMORY_FLAG_READONLY, lender.start(), memory->maxsize, first, size,
                                gst_buffer_ref(lender.picture),
                                [](gpointer picture) { gst_buffer_unref(GST_BUFFER(picture)); });
}

GstAllocator* make_lending_allocator() {
  const auto set_up_class = [](gpointer type, gpointer) {
    GST_ALLOCATOR_CLASS(type)->free = [](GstAllocator*, GstMemory* memory) {
      const std::unique_ptr<LendingMemory> lender(&lender_of(memory));
      gst_memory_unmap(lender->pixels.memory, &lender->pixels);
      gst_memory_unref(lender->pixels.memory);
    };
  };
  const GType type =
      g_type_register_static_simple(GST_TYPE_ALLOCATOR, "SpotterLendingAllocator", sizeof(GstAllocatorClass),
                                    set_up_class, sizeof(GstAllocator), nullptr, GTypeFlags{});
  auto* allocator = GST_ALLOCATOR(gst_object_ref_sink(g_object_new(type, nullptr)));
  GST_OBJECT_FLAG_SET(allocator, GST_ALLOCATOR_FLAG_CUSTOM_ALLOC);
  allocator->mem_type = "SpotterLending";
  allocator->mem_copy = lend_or_copy;
  allocator->mem_share = lend_or_copy;
  allocator->mem_map_full = [](GstMemory* memory, GstMapInfo* map, gsize) -> gpointer {
    if (map->flags & GST_MAP_WRITE) ++lender_of(memory).writers;
    return lender_of(memory).start();
  };
  allocator->mem_unmap_full = [](GstMemory* memory, GstMapInfo* map) {
    if (map->flags & GST_MAP_WRITE) --lender_of(memory).writers;
  };
  return allocator;
}

// GObject zeroes it, and runs no constructor.
struct LendingPool : GstVideoBufferPool {
  gint returns;
};

const GstBufferPoolClass& plain_pool() {
  return *GST_BUFFER_POOL_CLASS(g_type_class_peek(GST_TYPE_VIDEO_BUFFER_POOL));
}

// A plain pool keeps as many pictures as were ever out at once, so each rare stall would add to the memory
// for good. This one lets a picture go now and then, and allocates another only if that is missed.
void take_back_picture(GstBufferPool* pool, GstBuffer* picture) {
  constexpr int kReturnsPerDiscard = 32;
  auto* lending = static_cast<LendingPool*>(GST_VIDEO_BUFFER_POOL_CAST(pool));
  if ((g_atomic_int_add(&lending->returns, 1) + 1U) % kReturnsPerDiscard == 0) {
    GST_BUFFER_FLAG_SET(picture, GST_BUFFER_FLAG_TAG_MEMORY);
  }
  plain_pool().release_buffer(pool, picture);
}

GstFlowReturn allocate_lending_picture(GstBufferPool* pool, GstBuffer** picture,
                                       GstBufferPoolAcquireParams* params) {
  static GstAllocator* const allocator = make_lending_allocator();
  const GstFlowReturn result = plain_pool().alloc_buffer(pool, picture, params);
  if (result != GST_FLOW_OK) return result;
  GstMemory* pixels = gst_buffer_get_all_memory(*picture);
  gst_buffer_remove_all_memory(*picture);
  auto* lender = new LendingMemory();
  lender->picture = *picture;
  gst_memory_map(pixels, &lender->pixels, GST_MAP_READ);  // a map for writing would forbid copying it
  gst_memory_init(lender, GstMemoryFlags{}, allocator, nullptr, pixels->maxsize, pixels->align,
                  pixels->offset, pixels->size);
  gst_buffer_append_memory(*picture, lender);
  return GST_FLOW_OK;
}

}  // namespace

GstPtr<GstBufferPool> make_lending_pool() {
  static const GType type = g_type_register_static_simple(
      GST_TYPE_VIDEO_BUFFER_POOL, "SpotterLendingPool", sizeof(GstVideoBufferPoolClass),
      [](gpointer own, gpointer) {
        GST_BUFFER_POOL_CLASS(own)->alloc_buffer = allocate_lending_picture;
        GST_BUFFER_POOL_CLASS(own)->release_buffer = take_back_picture;
      },
      sizeof(LendingPool), nullptr, GTypeFlags{});
  return GstPtr<GstBufferPool>(GST_BUFFER_POOL(gst_object_ref_sink(g_object_new(type, nullptr))));
}

bool can_lend(GstElementFactory* decoder) {
  return is_named(decoder, "avdec_h264") || is_named(decoder, "avdec_h265") ||
         is_named(decoder, "avdec_mpeg4");
}

}  // namespace spotter::pipeline
