"""What the methods for browsing and review return."""

from partgraph.data.sights import Candidate, Crop, Example, PhotoPage, Question, Regions, Review, Verdict

__all__ = ["Candidate", "Crop", "Example", "PhotoPage", "Question", "Regions", "Review", "Verdict"]
