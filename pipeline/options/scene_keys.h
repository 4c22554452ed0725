#pragma once

#include "common/json/object_reader.h"
#include "pipeline/scene/scene_options.h"

namespace spotter::pipeline {

// The filters, "track", "zones", "lines" and "smooth_s".
SceneOptions read_scene_options(ObjectReader& stream);

// The list under "classes"; empty where that is absent.
std::vector<std::string> read_classes(ObjectReader& object);

// Reads each object of the list under `key`, and gives it a name that no other has.
template <typename Item>
std::vector<Item> read_named_list(ObjectReader& stream, const std::string& key, size_t most,
                                  void (*read)(ObjectReader&, Item&)) {
  std::vector<Item> items;
  const auto list = stream.find(key);
  if (!list) return items;
  for (const ValueReader& entry : list->list(0, most)) {
    entry.object([&](ObjectReader& object) {
      const ValueReader name = object.require("name", "Give it a name, for messages and events");
      Item item{name.text()};
      for (const Item& other : items) {
        if (other.name == item.name) name.refuse("this name is used twice; rename one");
      }
      read(object, item);
      items.push_back(std::move(item));
    });
  }
  return items;
}

}  // namespace spotter::pipeline
