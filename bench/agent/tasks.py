"""What the agent is asked, and the calls that are right. Model-labelled."""

from tools import GetOrder, Refund, Restock, SetTier, TagOrder, Tool, TrackParcel

SYSTEM = "You work for a shop. Use the tools when a request needs them. Answer in one short sentence."

TASKS: dict[str, list[Tool]] = {
    # One call.
    "Look up order 00417.": [GetOrder(order_id="00417")],
    "What is the total of order 10930?": [GetOrder(order_id="10930")],
    "Who placed order 00052?": [GetOrder(order_id="00052")],
    "Wie hoch ist die Summe der Bestellung 07001?": [GetOrder(order_id="07001")],
    "查一下订单 31008。": [GetOrder(order_id="31008")],
    "Where is parcel PX-881?": [TrackParcel(parcel_code="PX-881")],
    "My parcel, code ZT-552, is late. Can you find it?": [TrackParcel(parcel_code="ZT-552")],
    "Track the parcel with code 000912.": [TrackParcel(parcel_code="000912")],
    "荷物 LM-019 は今どこですか？": [TrackParcel(parcel_code="LM-019")],
    "Refund 20 on order 00417.": [Refund(order_id="00417", amount=20)],
    "Give 7.50 back on order 10930.": [Refund(order_id="10930", amount=7.5)],
    "Order 07001 came damaged. Refund forty euros.": [Refund(order_id="07001", amount=40)],
    "Please refund $12.99 for order 00052.": [Refund(order_id="00052", amount=12.99)],
    "Restock 30 units of MUG-1.": [Restock(sku="MUG-1", quantity=30)],
    "We need a dozen more of SKU 00981.": [Restock(sku="00981", quantity=12)],
    "Restock 5 of LAMP-8, by express.": [Restock(sku="LAMP-8", quantity=5, express=True)],
    "Order 1,200 more units of PEN-2. Not express.": [Restock(sku="PEN-2", quantity=1200)],
    "Restock SKU 4410 with 8 units.": [Restock(sku="4410", quantity=8)],
    "Make customer C-21 gold.": [SetTier(customer_id="C-21", tier="gold")],
    "Move C-07 down to the BASIC tier.": [SetTier(customer_id="C-07", tier="basic")],
    "Customer 0033 has earned Silver. Set it.": [SetTier(customer_id="0033", tier="silver")],
    "Pon al cliente C-58 en el nivel gold.": [SetTier(customer_id="C-58", tier="gold")],
    "Tag order 00417 as fragile.": [TagOrder(order_id="00417", tags=["fragile"])],
    "Add the tags gift and urgent to order 31008.": [TagOrder(order_id="31008", tags=["gift", "urgent"])],
    'Put the tag "2024" on order 00052.': [TagOrder(order_id="00052", tags=["2024"])],
    # Two calls that do not depend on each other.
    "Look up orders 00417 and 00052.": [GetOrder(order_id="00417"), GetOrder(order_id="00052")],
    "Where are parcels PX-204 and LM-330?": [
        TrackParcel(parcel_code="PX-204"),
        TrackParcel(parcel_code="LM-330"),
    ],
    "Restock 10 of MUG-1 and 4 of RUG-6.": [
        Restock(sku="MUG-1", quantity=10),
        Restock(sku="RUG-6", quantity=4),
    ],
    "Refund 5 on order 10930, and make customer C-33 silver.": [
        Refund(order_id="10930", amount=5),
        SetTier(customer_id="C-33", tier="silver"),
    ],
    "Tag order 07001 as late, and track parcel LM-019.": [
        TagOrder(order_id="07001", tags=["late"]),
        TrackParcel(parcel_code="LM-019"),
    ],
    # Two steps: the second needs the result of the first.
    "Look up order 00417, then track its parcel.": [
        GetOrder(order_id="00417"),
        TrackParcel(parcel_code="PX-881"),
    ],
    "Get the parcel code of order 31008 and find where that parcel is.": [
        GetOrder(order_id="31008"),
        TrackParcel(parcel_code="ZT-552"),
    ],
    "Where is the parcel of order 10930?": [GetOrder(order_id="10930"), TrackParcel(parcel_code="LM-330")],
    "Look up order 00052, then refund its whole total.": [
        GetOrder(order_id="00052"),
        Refund(order_id="00052", amount=120),
    ],
    "Check the total of order 10930 and refund all of it.": [
        GetOrder(order_id="10930"),
        Refund(order_id="10930", amount=18.25),
    ],
    "Find the customer of order 07001, then make them gold.": [
        GetOrder(order_id="07001"),
        SetTier(customer_id="C-58", tier="gold"),
    ],
    "Look up order 31008, and set its customer's tier to silver.": [
        GetOrder(order_id="31008"),
        SetTier(customer_id="C-64", tier="silver"),
    ],
    "Look up order 07001. If its total is over 100, tag it as large.": [
        GetOrder(order_id="07001"),
        TagOrder(order_id="07001", tags=["large"]),
    ],
    "Look up order 10930. Only if its total is over 100, tag it as large.": [GetOrder(order_id="10930")],
    # No call.
    "Hello!": [],
    "Thanks, that is all for today.": [],
    "What is 6 times 7?": [],
    "What is the capital of Portugal?": [],
    "What does the word refund mean?": [],
    "Say good morning in French.": [],
    "I want a refund, but I do not have my order number yet.": [],
    'Write a JSON object whose "name" is "Ada".': [],
    "Do not look anything up. Just repeat the number 00417.": [],
}
