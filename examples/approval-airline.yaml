# An airline's support agent must have the customer's yes before a booking changes.
# The tools are those of the tau-bench airline task. Use it offline:
#
#   spanmend analyze traces/ --config examples/approval-airline.yaml
#
# or copy the block under the repair processor.
approval:
  gated_tools:
    - book_reservation
    - cancel_reservation
    - update_reservation_baggages
    - update_reservation_flights
    - update_reservation_passengers
  # Customers repeat what they agree to, as in "Yes, use the gift card".
  # Elsewhere these words would ask for a change.
  approve_words:
    - go ahead and add
    - go ahead and change
  neutral_words:
    - use
    - change to
    - change my flight
    - change the flight
