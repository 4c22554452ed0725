// Prints what a Spotter daemon finds, until one of its streams ends. Usage: print_labels [CONFIG.json]
#include <spotter/subscriber.h>

#include <iostream>

int main(int argc, char** argv) try {
  using namespace spotter;
  clients::Subscriber subscriber({clients::publisher_address(argc > 1 ? argv[1] : "")});
  // Heartbeats come each second, so a long silence means that the daemon is gone.
  while (const auto received = subscriber.receive(std::chrono::seconds(30))) {
    if (const auto* frame = std::get_if<wire::LabelMessage>(&received->message)) {
      for (const wire::Label& label : frame->labels) {
        std::cout << frame->stream << ' ' << frame->frame << ' ' << label.name << ' ' << label.confidence
                  << std::endl;
      }
    } else if (const auto* news = std::get_if<wire::EventMessage>(&received->message)) {
      if (news->event == "end") return 0;
    }
  }
  std::cerr << "The daemon is silent.\n";
  return 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
